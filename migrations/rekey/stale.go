package rekey

import (
	"context"
	"fmt"
	"slices"
)

// A record is found by its table's name, which can come to mean another table.
// This file keeps such a record, or the lack of one, from being believed.

// notStarted returns the record of a table that has none, unless it has the
// triggers of a change that knows it by another name.
func (s *session) notStarted(ctx context.Context) (*record, error) {
	renamed, err := queryValue[bool](ctx, s, "SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = "+tableOID+" AND starts_with(tgname, $3))",
		s.root.Schema, s.root.Name, triggerPrefix+keyRole+"_")
	if err != nil {
		return nil, err
	}
	if renamed {
		return nil, &RefusedError{Table: s.root.String(), Reasons: []string{fmt.Sprintf(
			"%s has the triggers of a key change that %s does not record under that name: give the table its old name and schema until the change is over", s.root, stateTable)}}
	}
	return &record{phase: NotStarted}, nil
}

// lostKey reports whether the table is as if the finished expand had never run: its
// key is the old column, and the new one is missing.
func (s *session) lostKey(ctx context.Context, r *record) (bool, error) {
	if r.phase != PublicID && r.phase != Expanded && r.phase != Swapped {
		return false, nil
	}
	facts, err := s.tableFacts(ctx, s.root)
	if err != nil || facts == nil {
		return false, err
	}
	return slices.Equal(facts.Key, []string{r.change.Key}) && !slices.Contains(facts.Columns, r.change.NewKey), nil
}

// loadCurrent is load for the calls that cannot clear a stale record away.
func (s *session) loadCurrent(ctx context.Context) (*record, error) {
	r, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	lost, err := s.lostKey(ctx, r)
	if lost {
		err = &RefusedError{Table: s.root.String(), Reasons: []string{fmt.Sprintf(
			"the change is recorded as %s, but %s is gone, as when a table is made anew: abort, and then expand again", r.phase, s.root.column(r.change.NewKey))}}
	}
	return r, err
}
