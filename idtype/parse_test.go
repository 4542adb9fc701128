package idtype_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

func failure[I idtype.Key[I]](text string) error {
	id, err := idtype.Parse[I](text)
	if err != nil && !id.IsZero() {
		return errors.New("an ID came with the error")
	}
	return err
}

func TestParseErrorsSayWhatAndWhere(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string
	}{
		{failure[plainID](""), `invalid ulid "": it is empty`},
		{failure[userID](""), "it is empty"},
		{failure[plainID]("0!!!!!!!!!!!!!!!!!!!!!!!!!"), `"!" at position 2, want a base32 digit`},
		{failure[userID]("usr_01FZG96YPZK4SANAG1ZM5T2K9U"), `"U" at position 30`},
		{failure[plainID](ulidText + "\r"), `"\r" at position 27`},
		{failure[plainID](ulidText[1:]), "it has 25 characters, want 26"},
		{failure[userID]("usr_" + ulidText[1:]), "it has 25 characters after the prefix"},
		{failure[plainID]("8" + ulidText[1:]), "overflow: the highest is 7ZZZZZZZZZZZZZZZZZZZZZZZZZ"},
		{failure[userID](ulidText), `it lacks the prefix "usr_"`},
		{failure[userID]("org_" + ulidText), `its prefix is "org_", want "usr_"`},
		{failure[userID]("usr_x_" + ulidText), `its prefix is "usr_x_", want "usr_"`},
		{failure[userID]("uſr_" + ulidText), `want "usr_"`},
		{failure[plainID]("usr_" + ulidText), `its prefix is "usr_", want none`},
		{failure[plainID](strings.Repeat("A", 1<<20)), `AAA"...: it has 1048576 characters`},
		{failure[idtype.UUIDv7[plain]](strings.Replace(uuidText, "-", "+", 1)), `"+" at position 9, want "-"`},
		{failure[idtype.TypeID[user]]("usr_" + ulidText), `"F" at position 7, want a base32 digit (0-9 or a lower-case`},
		{failure[idtype.TypeID[user]]("USR_" + strings.ToLower(ulidText)), `its prefix is "USR_"`},
		{failure[idtype.Snowflake[plain]]("-1"), "it is negative"},
		{failure[idtype.Snowflake[plain]]("+1"), `"+" at position 1`},
		{failure[idtype.Snowflake[plain]]("9223372036854775808"), "overflow: the highest is 9223372036854775807"},
		{failure[idtype.Serial[plain]]("9223372036854775808"), "overflow: the highest is 9223372036854775807"},
		{failure[idtype.Serial[user]]("42"), "lacks the prefix"},
	} {
		if !errors.Is(c.err, idtype.ErrInvalid) || !strings.Contains(c.err.Error(), c.want) || len(c.err.Error()) > 300 {
			t.Errorf("got %v, want %q", c.err, c.want)
		}
	}
}

func TestPrefixes(t *testing.T) {
	raw := idtype.MustParse[plainID](ulidText).Raw()
	for want, got := range map[string]string{
		"":        plainID{raw}.String(),
		"usr_":    idtype.ULID[embedding]{raw}.String(),
		"by_ptr_": idtype.ULID[byPointer]{raw}.String(),
	} {
		if got != want+ulidText {
			t.Errorf("got %s, want the prefix %q", got, want)
		}
	}
	if got := (idtype.ULID[*user]{raw}).String(); got != "usr_"+ulidText {
		t.Errorf("with a pointer for an entity: %s", got)
	}
	if idtype.MustParse[userID]("USR_"+strings.ToLower(ulidText)).Raw() != raw || must(idtype.ParseBare[userID](ulidText)).Raw() != raw {
		t.Error("another letter case, or bare text, reads differently")
	}
}

type (
	quoted  struct{}
	capital struct{}
)

func (quoted) IDPrefix() string  { return `a"b` }
func (capital) IDPrefix() string { return "Usr2" }

func TestBadPrefixFailsLoudly(t *testing.T) {
	id := idtype.New[idtype.ULID[quoted]]()
	_, marshalling := json.Marshal(id)
	_, storing := id.Value()
	described, _ := idtype.Describe(reflect.TypeFor[idtype.TypeID[capital]]())
	for _, err := range []error{marshalling, storing, failure[idtype.ULID[quoted]](id.String()), described.Err()} {
		if err == nil || !strings.Contains(err.Error(), "IDPrefix") {
			t.Errorf("got %v", err)
		}
	}
	if err := failure[idtype.ULID[capital]]("Usr2_" + ulidText); err != nil {
		t.Errorf("only a TypeID forbids capitals and digits: %v", err)
	}
}

type (
	specPrefix     struct{}
	specUnderscore struct{}
)

func (specPrefix) IDPrefix() string     { return "prefix" }
func (specUnderscore) IDPrefix() string { return "pre_fix" }

func typeIDAsUUID[E any](text string) (string, error) {
	id, err := idtype.Parse[idtype.TypeID[E]](text)
	if err == nil && id.String() != text {
		return "", errors.New("it prints as " + id.String())
	}
	return kind.UUIDv7(id.Raw()).String(), err
}

func TestTypeIDSpecification(t *testing.T) {
	dir := os.Getenv("PKID_SHARED_DIR")
	if dir == "" {
		t.Skip("PKID_SHARED_DIR is not set")
	}
	type example struct{ Name, TypeID, Prefix, UUID string }
	load := func(name string) (examples []example) {
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "data", "typeid", name))), &examples); err != nil || len(examples) == 0 {
			t.Fatal(name, err)
		}
		return examples
	}
	parsers := map[string]func(string) (string, error){"": typeIDAsUUID[plain], "prefix": typeIDAsUUID[specPrefix], "pre_fix": typeIDAsUUID[specUnderscore]}
	for _, e := range load("valid.json") {
		if got, err := parsers[e.Prefix](e.TypeID); err != nil || got != e.UUID {
			t.Errorf("%s: got %s, %v", e.Name, got, err)
		}
	}
	for _, e := range load("invalid.json") {
		for prefix, parse := range parsers {
			if _, err := parse(e.TypeID); !errors.Is(err, idtype.ErrInvalid) {
				t.Errorf("%s, with the prefix %q: %v", e.Name, prefix, err)
			}
		}
	}
}

// FuzzPrefixAndJSON checks what idtype adds to a kind's parser.
func FuzzPrefixAndJSON(f *testing.F) {
	for _, seed := range []string{"usr_" + ulidText, `"usr_` + ulidText + `"`, `"\u0075sr_` + ulidText + `"`, "null", "12", `"12"`, "1e3", "USR_"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want kind.ULID
		valid := len(text) > 4 && strings.ToLower(text[:4]) == "usr_" && want.UnmarshalText([]byte(text[4:])) == nil
		if got, err := idtype.Parse[userID](text); (err == nil) != valid || got.Raw() != want {
			t.Fatalf("Parse(%q) = %v, %v", text, got, err)
		}

		var got userID
		var inner *string
		err := json.Unmarshal([]byte(text), &got)
		switch {
		case json.Unmarshal([]byte(text), &inner) != nil:
			valid = false
		case inner == nil:
			valid, want = true, kind.ULID{}
		default:
			id, err := idtype.Parse[userID](*inner)
			valid, want = err == nil, id.Raw()
		}
		if (err == nil) != valid || valid && got.Raw() != want {
			t.Fatalf("JSON %q reads as %v, %v", text, got, err)
		}
	})
}

func TestPrefixThroughUnexportedEmbeddedPointer(t *testing.T) {
	type admin struct{ *user }
	if got := idtype.Serial[admin](1).String(); got != "usr_1" {
		t.Errorf("got %s", got)
	}
}

func TestUnwantedPrefixOfShortNumberIsNamed(t *testing.T) {
	if _, err := idtype.Parse[idtype.Serial[plain]]("usr_5"); err == nil || !strings.Contains(err.Error(), `its prefix is "usr_", want none`) {
		t.Errorf("got %v", err)
	}
}
