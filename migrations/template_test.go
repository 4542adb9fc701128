package migrations_test

import (
	"strings"
	"testing"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
	"github.com/pkid-go/pkid/migrations"
)

func TestTemplatesRefuseBadArguments(t *testing.T) {
	const pg = migrations.Postgres
	refused := func(want string) func(migrations.Migration, error) {
		return func(_ migrations.Migration, err error) {
			t.Helper()
			if err == nil || !strings.HasPrefix(err.Error(), "migrations: ") || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	refused(`not "oracle"`)(migrations.CreateTable[UserID]("oracle", "users"))
	refused("table: the name is empty")(migrations.CreateTable[UserID](pg, ""))
	refused("control character")(migrations.CreateTable[UserID](pg, "a\n-- +goose Down"))
	refused("PostgreSQL keeps 63")(migrations.CreateTable[UserID](pg, strings.Repeat("a", 64)))
	refused("choose idtype.AsUUID")(migrations.CreateTable[idtype.ID[User, kind.ULID, idtype.AsBigint]](pg, "users"))
	refused("WithKeyColumn")(migrations.CreateTable[UserID](pg, "users", migrations.WithKeyColumn("")))
	refused("WithNotNull applies only to AddReference")(migrations.CreateTable[UserID](pg, "users", migrations.WithNotNull()))
	refused("only PostgreSQL")(migrations.CreateTable[UserID](migrations.MySQL, "users", migrations.WithDefault()))
	refused("not for snowflake")(migrations.CreateTable[idtype.Snowflake[User]](pg, "users", migrations.WithDefault()))
	refused("WithDefault applies only to CreateTable")(migrations.AddReference[UserID](pg, "a", "b", "c", migrations.WithDefault()))
	refused("WithOnDelete")(migrations.AddReference[UserID](pg, "a", "b", "c", migrations.WithOnDelete("; DROP")))
	refused("WithNotNull is given twice")(migrations.AddReference[UserID](pg, "a", "b", "c", migrations.WithNotNull(), migrations.WithNotNull()))
	refused("needs WithDefault")(migrations.CreateTable[UserID](pg, "users", migrations.WithFunctionsSchema("util")))
	refused("conflicts")(migrations.AddReference[UserID](pg, "a", "b", "c", migrations.WithNotNull(), migrations.WithOnDelete(migrations.SetNull)))
	refused("between databases")(migrations.AddReference[UserID](migrations.SQLite, "a", "b", "other.c"))
	refused("hold no time")(migrations.TimeFunctions[idtype.Serial[User]]("user_id"))
	refused("schema")(migrations.Functions("a\x00"))
}

func TestADefaultFindsItsFunctions(t *testing.T) {
	m, err := migrations.CreateTable[UserID](migrations.Postgres, "users", migrations.WithFunctionsSchema("util"), migrations.Option{}, migrations.WithDefault())
	if err != nil || !strings.Contains(m.UpSQL(), `DEFAULT "util"."pkid_ulid"()`) {
		t.Errorf("got %s, %v", m.UpSQL(), err)
	}
}

func TestOrZeroColumnTakesZero(t *testing.T) {
	conn := connect(t)
	m, err := migrations.CreateTable[idtype.OrZero[UserID]](migrations.Postgres, "legacy")
	if err != nil {
		t.Fatal(err)
	}
	run(t, conn, m.UpSQL())
	if _, err := conn.Exec(t.Context(), "INSERT INTO legacy VALUES ($1)", idtype.OrZero[UserID]{}); err != nil {
		t.Error(err)
	}
}
