package rekey_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	writers = 4
	// hotRows of each table, numbered from -1 down, are written by all the writers.
	hotRows = 2
)

// row is what a writer believes of one row. The version counts its updates, as the touch trigger does.
type row struct {
	gone    bool
	parent  int // 0 is NULL
	version int
}

// load is an application of several writers. Each has rows of its own, and all
// contend for the hot rows, which they lock in one order. So their record is
// exact, and any deadlock or error is the change's fault.
type load struct {
	*db

	newCode atomic.Int32 // how many writers use the new columns
	stall   atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
	writers [writers]*writer
}

// writer holds row n at index (n-1)/writers of each slice.
type writer struct {
	number                  int
	conn                    *pgx.Conn
	random                  *rand.Rand
	accounts, orders, notes []row
	children                map[int][]int // indexes that were ever moved to an account
	writes                  atomic.Int64

	// The hot rows as this writer last left them, and how often it wrote each order and account.
	hotOrders, hotNotes [hotRows]row
	hotWrites           [hotRows]int
	doomed              []int // accounts to delete next, while other writers move a hot note off them
}

func (w *writer) n(index int) int { return index*writers + w.number + 1 }

func startLoad(d *db, rows int) *load {
	l := &load{db: d}
	for number := range writers {
		// Statements are prepared, as an application's are.
		conn, err := pgx.Connect(d.Context(), d.url)
		d.ok(err)
		w := &writer{number: number, conn: conn, random: rand.New(rand.NewPCG(1, uint64(number))), children: map[int][]int{}}
		for range rows / writers {
			w.record()
		}
		l.writers[number] = w
		l.running.Go(func() { l.run(w) })
	}
	d.Cleanup(func() { l.stop() })
	return l
}

func (w *writer) record() {
	n := w.n(len(w.accounts))
	w.accounts, w.orders, w.notes = append(w.accounts, row{}), append(w.orders, row{parent: n}), append(w.notes, row{parent: n})
}

func (l *load) run(w *writer) {
	ctx := context.Background()
	defer w.conn.Close(ctx)
	for !l.stopped.Load() {
		began := time.Now()
		suffix := ""
		if w.number < int(l.newCode.Load()) {
			suffix = "_uuid"
		}
		err := w.write(ctx, strings.NewReplacer("@", suffix))
		if err != nil {
			l.Errorf("writer %d: %v", w.number, err)
			l.stopped.Store(true)
		}
		for took := int64(time.Since(began)); ; {
			if longest := l.stall.Load(); took <= longest || l.stall.CompareAndSwap(longest, took) {
				break
			}
		}
		w.writes.Add(1)
		time.Sleep(5 * time.Millisecond)
	}
}

func (w *writer) pick(rows []row) int {
	for {
		if index := w.random.IntN(len(rows)); !rows[index].gone {
			return index
		}
	}
}

// write does one transaction. In its SQL, @ is the suffix of the columns in use.
func (w *writer) write(ctx context.Context, code *strings.Replacer) error {
	return pgx.BeginFunc(ctx, w.conn, func(tx pgx.Tx) (err error) {
		exec := func(sql string, args ...any) {
			if err != nil {
				return
			}
			tag, execErr := tx.Exec(ctx, code.Replace(sql), args...)
			if execErr != nil || tag.RowsAffected() != 1 {
				err = fmt.Errorf("%s %v: %d rows: %w", code.Replace(sql), args, tag.RowsAffected(), execErr)
			}
		}
		// The version that a move returns places it among the other writers' moves.
		move := func(table string, hot, parent int) row {
			moved := row{parent: parent}
			if err == nil {
				err = tx.QueryRow(ctx, code.Replace("UPDATE "+table+" SET account_id@ = (SELECT id@ FROM accounts WHERE n = $2) WHERE n = $1 RETURNING version"),
					-1-hot, parent).Scan(&moved.version)
			}
			return moved
		}
		account, order, note := w.pick(w.accounts), w.pick(w.orders), w.pick(w.notes)
		switch w.random.IntN(9) {
		case 0, 1:
			n := w.n(len(w.accounts))
			exec("INSERT INTO accounts (n) VALUES ($1)", n)
			exec("INSERT INTO orders (n, account_id@) SELECT n, id@ FROM accounts WHERE n = $1", n)
			exec("INSERT INTO notes (n, account_id@) SELECT n, id@ FROM accounts WHERE n = $1", n)
			w.record()
		case 2: // Child first, then parent: the opposite order to the insert's.
			exec("UPDATE orders SET n = n WHERE n = $1", w.n(order))
			exec("UPDATE accounts SET created_at = created_at WHERE n = $1", w.n(account))
			w.orders[order].version++
			w.accounts[account].version++
		case 3:
			exec("UPDATE notes SET account_id@ = (SELECT id@ FROM accounts WHERE n = $2) WHERE n = $1", w.n(note), w.n(account))
			exec("UPDATE orders SET account_id@ = (SELECT id@ FROM accounts WHERE n = $2) WHERE n = $1", w.n(order), w.n(account))
			w.notes[note] = row{parent: w.n(account), version: w.notes[note].version + 1}
			w.orders[order] = row{parent: w.n(account), version: w.orders[order].version + 1}
			w.children[account] = append(w.children[account], note, order)
		case 4:
			if last := len(w.doomed) - 1; last >= 0 {
				if !w.accounts[w.doomed[last]].gone {
					account = w.doomed[last]
				}
				w.doomed = w.doomed[:last]
			}
			exec("DELETE FROM accounts WHERE n = $1", w.n(account))
			w.accounts[account].gone = true
			for _, index := range append(w.children[account], account) {
				if w.orders[index].parent == w.n(account) {
					w.orders[index].gone = true
				}
				if child := &w.notes[index]; child.parent == w.n(account) {
					child.parent, child.version = 0, child.version+1
				}
			}
		case 5:
			exec("DELETE FROM notes WHERE n = $1", w.n(note))
			w.notes[note].gone = true
		default:
			hot := w.random.IntN(hotRows)
			w.hotOrders[hot] = move("orders", hot, -1-w.random.IntN(hotRows))
			w.hotNotes[hot] = move("notes", hot, w.n(account))
			exec("UPDATE accounts SET created_at = created_at WHERE n = $1", -1-hot)
			w.hotWrites[hot]++
			if w.random.IntN(3) == 0 {
				w.doomed = append(w.doomed, account)
			}
		}
		return err
	})
}

// awaitWrites returns once every writer has done some more, all begun after the call.
func (l *load) awaitWrites() {
	var goals [writers]int64
	for number, w := range l.writers {
		goals[number] = w.writes.Load() + 20
	}
	for number, w := range l.writers {
		for w.writes.Load() < goals[number] {
			if l.stopped.Load() {
				l.FailNow()
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func (l *load) takeStall() time.Duration {
	return time.Duration(l.stall.Swap(0)).Round(time.Millisecond)
}

func (l *load) stop() (writes int64) {
	l.stopped.Store(true)
	l.running.Wait()
	for _, w := range l.writers {
		writes += w.writes.Load()
	}
	return writes
}

// hotRow merges the writers' records of a row that they all write.
func (l *load) hotRow(table string, n int) row {
	last, writes := row{parent: n}, 0
	for _, w := range l.writers {
		writes += w.hotWrites[-1-n]
		moved := w.hotOrders[-1-n]
		if table == "notes" {
			moved = w.hotNotes[-1-n]
		}
		if moved.version > last.version {
			last = moved
		}
	}
	switch {
	case table == "accounts":
		return row{version: writes}
	case table == "orders":
		return row{parent: last.parent, version: writes}
	case last.parent > 0 && l.writers[(last.parent-1)%writers].accounts[(last.parent-1)/writers].gone:
		return row{version: last.version + 1}
	}
	return last
}

// check compares every row with the writers' record. The suffix is that of the key columns.
func (l *load) check(suffix string) {
	for table, of := range map[string]func(*writer) []row{
		"accounts": func(w *writer) []row { return w.accounts },
		"orders":   func(w *writer) []row { return w.orders },
		"notes":    func(w *writer) []row { return w.notes },
	} {
		sql := "SELECT c.n, coalesce(p.n, 0), c.version, c.updated_at <> 'epoch' FROM " + table + " c LEFT JOIN accounts p ON p.id" + suffix + " = c.account_id" + suffix
		if table == "accounts" {
			sql = "SELECT n, 0, version, updated_at <> 'epoch' FROM accounts"
		}
		rows, _ := l.conn.Query(l.Context(), sql)
		var n int
		var got row
		var touched bool
		tag, err := pgx.ForEachRow(rows, []any{&n, &got.parent, &got.version, &touched}, func() error {
			var want row
			if n < 0 {
				want = l.hotRow(table, n)
			} else {
				want = of(l.writers[(n-1)%writers])[(n-1)/writers]
			}
			if got != want || touched != (want.version > 0) {
				return fmt.Errorf("row %d of %s is %+v (updated_at changed: %v), want %+v", n, table, got, touched, want)
			}
			return nil
		})
		l.ok(err)
		want := int64(hotRows)
		for _, w := range l.writers {
			for _, r := range of(w) {
				if !r.gone {
					want++
				}
			}
		}
		if tag.RowsAffected() != want {
			l.Errorf("%s has %d rows, want %d", table, tag.RowsAffected(), want)
		}
	}
}
