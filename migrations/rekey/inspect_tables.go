package rekey

import (
	"context"
	"slices"
)

// checkTables refuses tables that cannot be altered or backfilled safely.
func (in *inspection) checkTables(ctx context.Context) error {
	for _, name := range in.c.relations() {
		if err := in.checkTable(ctx, name); err != nil {
			return err
		}
	}
	if index := (relation{in.c.Root.Schema, in.c.PublicIndex}); index.Name != "" {
		taken, err := in.relationExists(ctx, index)
		if taken {
			in.refused.addf("the name %s is needed for the public ID's index: choose another column name", index)
		}
		return err
	}
	return nil
}

func (in *inspection) checkTable(ctx context.Context, name relation) error {
	facts, err := in.tableFacts(ctx, name)
	if err != nil {
		return err
	}
	for _, rule := range []struct {
		broken bool
		reason string
	}{
		{facts.Partitioned, "is partitioned, or a partition, which is not supported"},
		{facts.Inherits && !facts.Partitioned, "takes part in inheritance, which is not supported"},
		{facts.Typed, "is a typed table, which cannot get a column of its own"},
		{facts.Extension, "belongs to an extension"},
		{facts.Forced, "forces row-level security on its owner, which hides rows from the backfill and the triggers: use NO FORCE during the change"},
		{facts.Rules, "has a rule on UPDATE, which would rewrite the backfill"},
		{facts.Replicated, "takes part in logical replication, whose other side would not get the new columns"},
		{!facts.Owned, "belongs to the role " + facts.Owner + ": connect as that role or a member of it"},
		{!facts.CanCreate || name == in.c.Root && facts.Owned && !facts.OwnerCan, "is in a schema where this role and the table's owner need the USAGE and CREATE privileges, for indexes and functions"},
	} {
		if rule.broken {
			in.refused.addf("%s %s", name, rule.reason)
		}
	}
	in.unreadable = in.unreadable || facts.Forced || !facts.Owned || !facts.CanCreate
	t := in.c.table(name)
	if t == nil {
		return nil
	}
	taken := facts.Columns
	for _, col := range t.Columns {
		if slices.Contains(taken, col.New) != in.c.exists(t, col) {
			if in.c.exists(t, col) {
				in.refuseUnreadf("the public ID %s is gone: abort, and expand again", name.column(col.New))
			} else {
				in.refuseUnreadf("the name %s is taken: choose another suffix or column name", name.column(col.New))
			}
		}
		taken = append(taken, col.New)
	}
	return in.checkTriggers(ctx, name, &in.refused)
}

// checkTriggers makes sure that a backfill fires none of the table's triggers,
// and that none of them writes a row after ours has.
func (s *session) checkTriggers(ctx context.Context, name relation, refused *reasons) error {
	triggers, err := s.triggerFacts(ctx, name)
	if err != nil {
		return err
	}
	canSilence, err := s.canSilenceTriggers(ctx)
	if err != nil {
		return err
	}
	for _, trigger := range triggers {
		switch {
		case !trigger.OnUpdate:
		case trigger.Enabled == "A" || trigger.Enabled == "R" && canSilence:
			refused.addf("trigger %q on %s is enabled ALWAYS or for REPLICA, so the backfill would fire it for every row", trigger.Name, name)
		case trigger.Enabled == "O" && !canSilence:
			refused.addf("the backfill would fire trigger %q on %s for every row: have a superuser run GRANT SET ON PARAMETER session_replication_role TO this role", trigger.Name, name)
		}
		if trigger.Before && trigger.Name > triggerPrefix {
			refused.addf("trigger %q on %s would fire after the one that keeps the columns in step: rename it to sort before %q", trigger.Name, name, triggerPrefix)
		}
	}
	return nil
}
