package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"feedfit/handlers/admission"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/problem"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/operator"
)

// revisionField is the precondition that every command takes.
const revisionField = "if_revision"

// fields names the other JSON fields that a command takes.
type fields struct{ required, optional []string }

var (
	scopeFields   = []string{"device", "network_cluster", "content"}
	removalFields = slices.Concat(scopeFields, []string{"exact"})
)

var commandFields = map[operator.Action]fields{
	operator.Pin:     {[]string{"treatment"}, scopeFields},
	operator.Unpin:   {nil, removalFields},
	operator.Restart: {scopeFields, nil},
	operator.Ban:     {[]string{"treatment"}, scopeFields},
	operator.Unban:   {[]string{"treatment"}, removalFields},
	operator.Pause:   {},
	operator.Resume:  {},
	operator.Trial:   {},
	operator.Rotate:  {},

	operator.RestartExperiment: {},
	operator.ResetPatience:     {},
}

func (s server) command(action operator.Action, takes fields) endpoint.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := admission.ReadSmall(r)
		if err != nil {
			return err
		}
		command, err := readCommand(action, takes, body)
		if err != nil {
			return err
		}
		status, err := s.Learner.Command(r.Context(), command)
		if conflict, stale := errors.AsType[operator.Conflict](err); stale {
			return problem.New(http.StatusConflict, "%s: %s", revisionField, conflict)
		}
		if refusal, refused := errors.AsType[operator.Refusal](err); refused {
			return problem.BadRequest("%s", refusal)
		}
		oneLine := string(bytes.Join(bytes.Fields(body), []byte(" ")))
		endpoint.Log(s.Log, w, r).Info("operator command", "command", action, "body", oneLine, "stored", err == nil)
		if errors.Is(err, live.ErrUnavailable) {
			err = fmt.Errorf("%w; the command may still have reached it, so check the status when it is back", err)
		}
		return send(w, status, err)
	}
}

// readCommand refuses a field that the command does not take, since a misspelt one would widen its scope.
func readCommand(action operator.Action, takes fields, body []byte) (operator.Command, error) {
	command := operator.Command{Action: action}
	sent, err := readObject(body)
	if err != nil {
		return command, err
	}
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		if name != revisionField && !slices.Contains(takes.required, name) && !slices.Contains(takes.optional, name) {
			return command, problem.BadRequest("%s: is not a field of this command", problem.Excerpt(name))
		}
	}
	read := func(field string, name *string) error {
		return readName(field, sent[field], slices.Contains(takes.required, field), name)
	}
	var device, cluster, content string
	err = cmp.Or(read("device", &device), read("network_cluster", &cluster), read("content", &content),
		read("treatment", &command.Treatment))
	if err != nil {
		return command, err
	}
	if command.Seen, err = readRevision(sent[revisionField]); err != nil {
		return command, err
	}
	exact := cmp.Or(string(sent["exact"]), "false")
	if exact != "true" && exact != "false" {
		return command, problem.BadRequest("exact: must be true or false")
	}
	command.Exact = exact == "true"
	command.Scope, err = playback.ParseScope(device, cluster, content)
	if err != nil {
		return command, problem.BadRequest("%v", err)
	}
	return command, nil
}

func readRevision(sent json.RawMessage) (*operator.Revision, error) {
	if sent == nil {
		return nil, nil
	}
	var text string
	err := json.Unmarshal(sent, &text)
	if revision, ok := operator.ParseRevision(text); ok && err == nil {
		return &revision, nil
	}
	return nil, problem.BadRequest("%s: must be the revision of a status, or left out", revisionField)
}

// readObject takes an empty body for an empty object, and leaves out the fields that are null.
func readObject(body []byte) (sent map[string]json.RawMessage, err error) {
	if len(bytes.TrimSpace(body)) > 0 {
		err = json.Unmarshal(body, &sent)
	}
	if bad, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		return nil, problem.BadRequest("body: not JSON: %v, at byte %d", bad, bad.Offset)
	} else if err != nil {
		return nil, problem.BadRequest("body: must be an object")
	}
	maps.DeleteFunc(sent, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return sent, nil
}

// readName refuses an empty name, so that a script's unset variable cannot widen a scope.
func readName(field string, sent json.RawMessage, required bool, name *string) error {
	if sent == nil && !required {
		return nil
	}
	err := json.Unmarshal(sent, name)
	switch {
	case err == nil && *name != "" && len(*name) <= playback.MaxNameBytes:
		return nil
	case required:
		return problem.BadRequest("%s: is required, and must be a string of 1 to %d bytes", field, playback.MaxNameBytes)
	}
	return problem.BadRequest("%s: must be a string of 1 to %d bytes, or left out for all", field, playback.MaxNameBytes)
}
