package kind_test

import (
	"strings"
	"testing"

	"github.com/pkid-go/pkid/idtype/kind"
)

func TestABareKindIsNoSQLArgument(t *testing.T) {
	_, err := kind.ULID{1}.Value()
	if err == nil || !strings.Contains(err.Error(), "send the idtype.ID, not its Raw value") {
		t.Errorf("got error %v, want advice that holds for any library", err)
	}
}
