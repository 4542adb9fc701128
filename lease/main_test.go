package lease

import (
	"os"
	"testing"

	"github.com/pkid-go/pkid/internal/pgtest"
)

func TestMain(m *testing.M) {
	if dsn := os.Getenv(writerEnv); dsn != "" {
		runWriter(dsn)
	}
	pgtest.Main(m)
}
