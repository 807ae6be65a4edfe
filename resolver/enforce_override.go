package resolver

import (
	"slices"
	"strings"

	"aura/config"
	"aura/marketplace"
)

// limitsOverrides reports whether a policy holds a user to what the server's entry declares.
func (s *Server) limitsOverrides(policy *config.Policy) bool {
	return policy != nil && policy.NoCommands && s.Manifest != nil && len(s.Command) > 0
}

// CheckVariable refuses a variable that a user sets for the server, unless it is known to run no code.
func (s *Server) CheckVariable(policy *config.Policy, name string) error {
	if !s.limitsOverrides(policy) || policy.Declares(name) || s.Manifest.TakesAsData(name) {
		return nil
	}
	what := "the variable " + name + `, which could run code and is not among its "variables"`
	return policy.Refuse("commands", what, "remove it")
}

// CheckInput refuses the value of an input that the server would take for an option.
func (s *Server) CheckInput(policy *config.Policy, name, value string) error {
	if !s.limitsOverrides(policy) || !strings.HasPrefix(value, "-") {
		return nil
	}
	passesForOption := slices.ContainsFunc(s.Manifest.Inputs, func(input marketplace.Input) bool {
		return input.Name == name && value != input.Default && s.Manifest.IsBareArgument(input)
	})
	if !passesForOption {
		return nil
	}
	return policy.Refuse("commands", "an option as the input "+name+", since it could run code", "give a plain value")
}
