package servers_test

import (
	"strings"
	"testing"

	"github.com/pkid-go/pkid/compat/internal/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func TestEachCallGivesAnEmptyDatabaseOfTheRightEngine(t *testing.T) {
	for _, engine := range []struct {
		name, driver, version string
		dsn                   func(testing.TB) string
	}{
		{"MySQL", "mysql", "version()", servers.MySQL},
		{"MariaDB", "mysql", "version()", servers.MariaDB},
		{"SQLite", "sqlite", "sqlite_version()", servers.SQLite},
	} {
		t.Run(engine.name, func(t *testing.T) {
			t.Parallel()
			for range 2 {
				db := servers.Open(t, engine.driver, engine.dsn(t))
				if _, err := db.ExecContext(t.Context(), "CREATE TABLE once (n int)"); err != nil {
					t.Fatal(err)
				}
				var version string
				if err := db.QueryRowContext(t.Context(), "SELECT "+engine.version).Scan(&version); err != nil {
					t.Fatal(err)
				}
				if strings.Contains(version, "MariaDB") != (engine.name == "MariaDB") {
					t.Errorf("the server is version %s", version)
				}
				t.Log(version)
			}
		})
	}
}
