package libraries_test

import (
	"context"
	"reflect"
	"slices"
	"testing"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	_ "github.com/uptrace/bun/driver/pgdriver" // the driver "pg"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
	"github.com/pkid-go/pkid/internal/column"
	"github.com/pkid-go/pkid/internal/conformance"
)

type bunClient struct {
	conformance.SQL
	db *bun.DB
}

func (c bunClient) Insert(ctx context.Context, table string, row any) error {
	_, err := c.db.NewInsert().Model(row).ModelTableExpr(table).Exec(ctx)
	return err
}

func (c bunClient) Load(ctx context.Context, table string, id, row any) error {
	return c.db.NewSelect().Table(table).Where("id = ?", id).Scan(ctx, row)
}

func (c bunClient) Column(ctx context.Context, table, name string, dest any, condition string, args ...any) error {
	return c.db.NewSelect().Table(table).Column(name).Where(condition, args...).Order("id").Scan(ctx, dest)
}

func (c bunClient) Among(ctx context.Context, table string, ids, dest any) error {
	return c.Column(ctx, table, "id", dest, "id IN (?) AND id = ANY(?)", bun.List(ids), pgdialect.Array(ids))
}

func (c bunClient) Delete(ctx context.Context, table string, ids, _ any) error {
	//nolint:staticcheck // deprecated, but what most programs still call
	_, err := c.db.NewDelete().Table(table).Where("id IN (?)", bun.In(ids)).Exec(ctx)
	return err
}

func (c bunClient) Aggregate(ctx context.Context, table string, dest any) error {
	return c.db.QueryRowContext(ctx, conformance.AggregateSQL(table)).Scan(pgdialect.Array(dest))
}

func openBun(t *testing.T, statements ...string) *bun.DB {
	t.Helper()
	return bun.NewDB(open(t, "pg", statements...), pgdialect.New())
}

func TestBunConformance(t *testing.T) {
	t.Parallel()
	db := open(t, "pgx") // package retry does not know bun's own driver
	client := bunClient{conformance.SQL{DB: db, Dialect: column.Postgres}, bun.NewDB(db, pgdialect.New())}
	conformance.Run(t, conformance.Target{
		Client: client, Dialect: column.Postgres, Admin: db,
		DropsErrors:   true, // dialect.AppendError writes them into the SQL
		KeepsPointers: true, // schema.PtrScanner does, whatever the type
	})
}

type (
	TeamID   = idtype.ULID[Team]
	PlayerID = idtype.ObjectID[Player]
)

type Team struct {
	ID      TeamID    `bun:",pk,type:uuid"`
	RivalID *TeamID   `bun:",type:uuid"`
	Players []*Player `bun:"rel:has-many,join:id=team_id"`
}

type Player struct {
	ID     PlayerID `bun:",pk,type:bytea"`
	TeamID TeamID   `bun:",notnull,type:uuid"`
	Team   *Team    `bun:"rel:belongs-to,join:team_id=id"`
	Goals  []Goal   `bun:"rel:has-many,join:id=player_id"`
}

type Goal struct {
	ID       idtype.Serial[Goal] `bun:",pk,autoincrement"`
	PlayerID PlayerID            `bun:",type:bytea"` // bun's indirectAsKey cannot follow a pointer to a key stored as bytes
}

func TestBunModelsAndRelations(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), openBun(t)
	must(t, db.ResetModel(ctx, (*Team)(nil), (*Player)(nil), (*Goal)(nil)))
	teams := []Team{{ID: idtype.New[TeamID]()}, {ID: idtype.New[TeamID]()}}
	players := []Player{{ID: idtype.New[PlayerID](), TeamID: teams[0].ID}, {ID: idtype.New[PlayerID](), TeamID: teams[1].ID}}
	goal := Goal{PlayerID: players[1].ID}
	for _, model := range []any{&teams, &players, &goal} {
		_, err := db.NewInsert().Model(model).Exec(ctx)
		must(t, err)
	}
	if goal.ID != 1 {
		t.Errorf("the serial key is %v, want 1", goal.ID)
	}

	var loaded []Team
	must(t, db.NewSelect().Model(&loaded).Relation("Players.Goals").Order("id").Scan(ctx))
	players[1].Goals = []Goal{goal}
	teams[0].Players, teams[1].Players = []*Player{&players[0]}, []*Player{&players[1]}
	if !reflect.DeepEqual(loaded, teams) {
		t.Errorf("loaded %+v, want %+v", loaded, teams)
	}

	player := Player{ID: players[1].ID}
	must(t, db.NewSelect().Model(&player).Relation("Team").WherePK().Scan(ctx))
	if player.Team.ID != teams[1].ID || player.Team.RivalID != nil {
		t.Errorf("the player's team is %+v, want %v", player.Team, teams[1].ID)
	}

	ids := []TeamID{teams[1].ID}
	var found []Team
	err := db.NewSelect().Model(&found).Where("id IN (?)", bun.List(ids)).Scan(ctx)
	if err != nil || len(found) != 1 || found[0].ID != ids[0] {
		t.Errorf("found %+v, %v; want %v", found, err, ids)
	}

	if _, err := db.NewInsert().Model(&Team{}).Exec(ctx); err == nil {
		t.Error("a team without a key went in")
	}
}

// bun.Tuple takes an ID for a nested list and sends the kind inside, which knows
// no storage. As bytes it would match no text, and NOT IN would match every row.
func TestBunTupleFails(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), openBun(t, `CREATE TABLE users (id text)`)
	keep := []TextID{idtype.New[TextID]()}
	_, err := db.ExecContext(ctx, "INSERT INTO users VALUES (?)", keep[0])
	must(t, err)

	if _, err := db.NewDelete().Table("users").Where("id NOT IN ?", bun.Tuple(keep)).Exec(ctx); err == nil {
		t.Error("bun.Tuple gave no error")
	}
	var left []TextID
	if err := db.NewSelect().Table("users").Scan(ctx, &left); err != nil || !slices.Equal(left, keep) {
		t.Errorf("the table holds %v, %v; want %v", left, err, keep)
	}
}

// pgdialect's arrayAppendDriverValue writes a Valuer's error into the array literal,
// where it must not pass for a text element.
func TestBunArrayRefusesAZeroID(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), openBun(t)
	for _, ids := range []any{
		[]TextID{idtype.New[TextID](), {}},
		[]idtype.ID[User, kind.Int64, idtype.AsText]{{}},
	} {
		var stored string
		if err := db.QueryRowContext(ctx, "SELECT ?::text[]", pgdialect.Array(ids)).Scan(&stored); err == nil {
			t.Errorf("%v became %s", ids, stored)
		}
	}
}
