package migrations

import (
	"errors"
	"fmt"
)

// Option changes what [CreateTable] or [AddReference] writes.
type Option func(*settings) error

type settings struct {
	key            string
	withDefault    bool
	functionSchema string
	notNull        bool
	onDelete       Action
}

func apply(options []Option) (s settings, err error) {
	for _, option := range options {
		if option == nil {
			return s, errors.New("an option is nil")
		}
		if err := option(&s); err != nil {
			return s, err
		}
	}
	if s.notNull && s.onDelete == SetNull {
		return s, errors.New("WithNotNull conflicts with WithOnDelete(SetNull)")
	}
	return s, nil
}

// WithKeyColumn names the key of the new table, or of a reference's parent. The
// default is "id".
func WithKeyColumn(name string) Option {
	return func(s *settings) error {
		switch {
		case name == "":
			return errors.New("WithKeyColumn: the name is empty")
		case s.key != "":
			return errors.New("WithKeyColumn is given twice")
		}
		s.key = name
		return nil
	}
}

// WithDefault makes PostgreSQL generate the key of a row that is inserted without
// one, for writers outside Go. The kind must be UUIDv7, ULID, TypeID or UUIDv4. All
// but the last need [Functions] installed first, with the same schema argument.
func WithDefault(schema string) Option {
	return func(s *settings) error {
		if s.withDefault {
			return errors.New("WithDefault is given twice")
		}
		s.withDefault, s.functionSchema = true, schema
		return nil
	}
}

// WithNotNull makes a reference required. The table must have no rows yet.
func WithNotNull() Option {
	return func(s *settings) error {
		s.notNull = true
		return nil
	}
}

// Action is what deleting a parent does to the rows that refer to it.
type Action string

// The actions.
const (
	Restrict Action = "RESTRICT"
	Cascade  Action = "CASCADE"
	SetNull  Action = "SET NULL"
)

// WithOnDelete sets a reference's action. Without it, a parent that is referred to
// cannot be deleted.
func WithOnDelete(action Action) Option {
	return func(s *settings) error {
		switch {
		case action != Restrict && action != Cascade && action != SetNull:
			return fmt.Errorf("WithOnDelete: the action is %q, want Restrict, Cascade or SetNull", action)
		case s.onDelete != "":
			return errors.New("WithOnDelete is given twice")
		}
		s.onDelete = action
		return nil
	}
}
