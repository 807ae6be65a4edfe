package control

import (
	"context"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
)

// Operation describes one row of the table.
type Operation struct {
	Name    string // the tool's name, and the last segment of its path under /api/v1
	Summary string // for a model: what it does and when to use it
	Toolset string // its toolset on /internal/mcp; empty keeps it off that face
	Needs   Capability
	// Or is the capability that some inputs need instead of Needs.
	Or       Capability
	ReadOnly bool // it changes nothing, and may be fetched with GET
	// Widens says that it can let new code run, so a token or a model must wait for a person.
	Widens bool
	// Relays says that it only starts or ends the call of another tool, which meets the gate itself.
	Relays bool
	// Narrows says that it keeps to a caller's toolsets by itself, or tells nothing of the project. A caller who is
	// held to toolsets can use no other, except on one server of theirs.
	Narrows bool
	Runs    Place

	input, output reflect.Type
	decode        func(jsontext.Value) (request, error)
}

// Place says in which process an operation runs when the CLI asks for it.
type Place int

// The places.
const (
	Here            Place = iota // in the command's own process, on files alone
	HereWithHost                 // in the command's own process, with a host whose servers end with the operation
	InDaemon                     // in the daemon, which is started if none runs
	InRunningDaemon              // in the daemon, and not at all if none runs
	InDaemonOrHere               // in the daemon if one runs, and otherwise as HereWithHost
)

// Capabilities lists those that the operation can need. One request needs one of them.
func (op Operation) Capabilities() []Capability {
	if op.Or == "" {
		return []Capability{op.Needs}
	}
	return []Capability{op.Needs, op.Or}
}

// Op is a row of the table with its input and output types, so that the compiler checks the CLI's use of it.
type Op[In, Out any] struct {
	Operation

	method  method[In, Out]
	termsOf func(In) (terms, error)
}

// A method carries an operation out, once every check has passed.
type method[In, Out any] func(context.Context, Caller, In) (Out, error)

// terms are what one request must meet before it runs.
type terms struct {
	needs  Capability
	widens bool         // a person must agree to it
	layer  config.Scope // the file that it asks to edit
	server string       // the one server that it acts on, if it acts on nothing else
	// gatedAs is the manage_server call with the same effect. The gate sees that call, so one rule covers both.
	gatedAs *ManageInput
}

// A request is an operation whose JSON input has been read.
type request struct {
	terms

	run func(context.Context, Caller) (jsontext.Value, error)
}

// add puts an operation on every face. In and Out are structs. Their fields have json tags, with omitzero on what is
// optional; jsonschema:"a description"; and enum:"a,b" where there is a choice.
func add[In, Out any](t *Table, run method[In, Out], row Operation) Op[In, Out] {
	fixed := func(In) (terms, error) { return terms{needs: row.Needs, widens: row.Widens}, nil }
	return addWithTerms(t, run, fixed, row)
}

// addWithTerms is add for an operation whose terms depend on its input. termsOf also refuses an input that cannot
// run, so that nobody is asked to approve it.
func addWithTerms[In, Out any](
	t *Table,
	run method[In, Out],
	termsOf func(In) (terms, error),
	row Operation,
) Op[In, Out] {
	op := Op[In, Out]{Operation: row, method: run, termsOf: termsOf}
	row.input = reflect.TypeFor[In]()
	row.output = reflect.TypeFor[Out]()
	row.decode = op.decodeRequest
	t.served = append(t.served, row)
	return op
}

// cliOnly makes an operation that no other face serves, because it needs the user's own terminal, browser or files.
// Its input and output may be any Go values.
func cliOnly[In, Out any](run method[In, Out], place Place) Op[In, Out] {
	owner := func(In) (terms, error) { return terms{needs: Owner}, nil }
	return Op[In, Out]{Operation: Operation{Needs: Owner, Runs: place}, method: run, termsOf: owner}
}

// Do carries the operation out in this process for the owner, who is never gated. All others go through Invoke.
func (op Op[In, Out]) Do(ctx context.Context, caller Caller, in In) (Out, error) {
	var none Out
	if !caller.Has(Owner) {
		return none, lacks(caller, op.Name, Owner)
	}
	if _, err := op.termsOf(in); err != nil {
		return none, err
	}
	return op.method(ctx, caller, in)
}

func (op Op[In, Out]) decodeRequest(input jsontext.Value) (request, error) {
	in, err := decodeInput[In](input)
	if err != nil {
		return request{}, Errorf(Invalid, "%s: %w", op.Name, err)
	}
	required, err := op.termsOf(in)
	if err != nil {
		return request{}, err
	}
	run := func(ctx context.Context, caller Caller) (jsontext.Value, error) {
		out, err := op.method(ctx, caller, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return request{required, run}, nil
}
