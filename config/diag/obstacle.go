package diag

// Cause says which kind of obstacle a request has met.
type Cause string

// The causes.
const (
	NameTaken    Cause = "name_taken"    // another server has the name
	InputsNeeded Cause = "inputs_needed" // an entry needs values that were not given
	OtherLayer   Cause = "other_layer"   // the change can be saved only to another file
	Stale        Cause = "stale"         // the files are no longer those that the user was shown
	TooYoung     Cause = "too_young"     // every release that fits is younger than the minimum age
	TestsFailed  Cause = "tests_failed"  // an update's saved tests have failed, or could not run
	ByPolicy     Cause = "by_policy"     // the administrator's policy does not allow it
	Cancelled    Cause = "cancelled"     // it was called off before it changed anything
)

// An Obstacle is an error that a user gets round by asking again in another way. A terminal prints the advice, and a
// page offers a control in its place.
type Obstacle struct {
	Cause  Cause
	Name   string // of the server or the entry that it is about
	Fact   string // what is wrong, with no flag or command in it
	Advice string
}

func (o *Obstacle) Error() string { return o.Fact + "; " + o.Advice }

// Advised is an error whose message may end in a command, for something that a page has a control for.
type Advised interface {
	error
	// Advice returns that end of the message, with its punctuation. It is empty if there is none.
	Advice() string
}
