package main

// The code of docs/using-ids.md, and the mistakes that the page warns of.

import (
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

const manual = "docs/using-ids.md"

func TestTheManualQuotesThisPackage(t *testing.T) {
	words := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Join(strings.Fields(string(text)), " ")
	}
	var source string
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, file := range files {
		source += words(file)
	}
	// The SQL of the page on sharding is run as it is written.
	for page, languages := range map[string]string{manual: "go|sql", shardingPage: "go"} {
		blocks := regexp.MustCompile("```(?:"+languages+") (.*?) ```").FindAllStringSubmatch(words(filepath.Join(doctest.Root(t), page)), -1)
		require.NotEmpty(t, blocks)
		for _, block := range blocks {
			assert.True(t, strings.Contains(source, block[1]), "no test runs this: %s", block[1])
		}
	}
}

func TestTextForms(t *testing.T) {
	id := uid.ID(536870912000008193)
	text, err := json.Marshal(id)
	require.NoError(t, err)
	for _, form := range []string{id.String(), string(text), id.Base32()} {
		assert.Contains(t, doctest.Snippet(t, manual, "base 32"), " "+form)
	}
}

func TestOnlyAnEmbeddedIDStaysAStringInJSON(t *testing.T) {
	id := OrderID{536870912000008193}
	want, got := []order{{ID: id}, {ID: id, Replaces: &id}}, []order{}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"id":"536870912000008193","replaces":null,"item":""},
		{"id":"536870912000008193","replaces":"536870912000008193","item":""}]`, string(text))
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, want, got)

	type defined uid.ID
	text, err = json.Marshal(defined(id.ID))
	require.NoError(t, err)
	assert.Equal(t, "536870912000008193", string(text))
}

func TestSQLX(t *testing.T) {
	s := newStore(t, uidtest.New())
	first := order{Item: "tea"}
	require.NoError(t, s.create(t.Context(), &first))
	second := order{Item: "coffee", Replaces: &first.ID}
	require.NoError(t, s.create(t.Context(), &second))

	gen, ctx := s.gen, t.Context()
	day := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	lo, hi, err := gen.Layout().Range(day, day.AddDate(0, 0, 1))
	require.NoError(t, err)
	got, err := s.list(ctx, lo, hi, 10)
	require.NoError(t, err)
	assert.Equal(t, []order{second, first}, got)

	var nulls int
	require.NoError(t, s.db.GetContext(ctx, &nulls, "SELECT COUNT(*) FROM orders WHERE id = 270892177293320192 AND replaces IS NULL"))
	assert.Equal(t, 1, nulls)
}

func TestATextColumnNeedsAString(t *testing.T) {
	db, ctx := sqlx.NewDb(mysqltest.Any(t).NewDB(t).DB, "mysql"), t.Context()
	db.MustExecContext(ctx, "CREATE TABLE legacy (id VARCHAR(20) PRIMARY KEY)")
	id := uid.ID(536870912000008193)
	for i := range uid.ID(20) {
		db.MustExecContext(ctx, "INSERT INTO legacy VALUES (?)", (id + i).String())
	}
	var matches int
	require.NoError(t, db.GetContext(ctx, &matches, "SELECT COUNT(*) FROM legacy WHERE id = ?", id))
	t.Logf("a number matches %d rows", matches)

	result, err := db.ExecContext(ctx, "DELETE FROM legacy WHERE id = ?", id.String())
	require.NoError(t, err)
	deleted, err := result.RowsAffected()
	require.NoError(t, err)
	assert.EqualValues(t, 1, deleted)

	var version string
	require.NoError(t, db.GetContext(ctx, &version, "SELECT VERSION()"))
	if !strings.Contains(version, "MariaDB") { // which compares them as decimals
		assert.Equal(t, 20, matches)
	}
}

func TestPGX(t *testing.T) {
	for _, mode := range []string{"cache_statement", "exec", "simple_protocol"} {
		db, gen, ctx := pgtest.Any(t).NewDB(t), uidtest.New(), t.Context()
		db.Run(createTable)
		conn, err := pgx.Connect(ctx, db.WithParam("default_query_exec_mode", mode).DSN())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		if mode != "cache_statement" {
			conn.TypeMap().RegisterDefaultPgType([]uid.ID{}, "_int8")
		}

		ids := make([]uid.ID, 2)
		require.NoError(t, gen.Fill(ctx, ids))
		want := []order{{ID: OrderID{ids[0]}, Item: "tea"}, {OrderID{ids[1]}, &OrderID{ids[0]}, "coffee"}}
		for _, o := range want {
			_, err = conn.Exec(ctx, "INSERT INTO orders (id, replaces, item) VALUES ($1, $2, $3)", o.ID, o.Replaces, o.Item)
			require.NoError(t, err, mode)
		}
		rows, _ := conn.Query(ctx, "SELECT id, replaces, item FROM orders WHERE id = ANY($1) ORDER BY id", ids)
		orders, err := pgx.CollectRows(rows, pgx.RowToStructByName[order])
		require.NoError(t, err, mode)
		assert.Equal(t, want, orders, mode)
	}
}

var gen uid.Generator

type Invoice struct {
	ID    uid.ID `gorm:"primaryKey;autoIncrement:false"`
	Total int
}

func (i *Invoice) BeforeCreate(*gorm.DB) (err error) {
	if i.ID == 0 {
		i.ID, err = gen.Next()
	}
	return err
}

func TestGORM(t *testing.T) {
	for name, open := range map[string]func(*testing.T) gorm.Dialector{
		"mysql": func(t *testing.T) gorm.Dialector {
			return mysql.New(mysql.Config{Conn: mysqltest.Any(t).NewDB(t).DB})
		},
		"postgres": func(t *testing.T) gorm.Dialector {
			return postgres.New(postgres.Config{Conn: pgtest.Any(t).NewDB(t).DB})
		},
	} {
		t.Run(name, func(t *testing.T) {
			gen = uidtest.New()
			db, err := gorm.Open(open(t), &gorm.Config{Logger: logger.Discard})
			require.NoError(t, err)
			type Untagged struct {
				ID    uid.ID
				Total int
			}
			require.NoError(t, db.AutoMigrate(new(Invoice), new(Untagged)))

			want := []Invoice{{Total: 1}, {Total: 2}}
			require.NoError(t, db.Create(&want).Error)
			var got []Invoice
			require.NoError(t, db.Order("id").Find(&got).Error)
			assert.Equal(t, []Invoice{{270892177293320192, 1}, {270892177293320193, 2}}, got)
			assert.Equal(t, want, got)

			type Typed struct {
				ID       OrderID `gorm:"primaryKey;autoIncrement:false"`
				Replaces *OrderID
			}
			require.NoError(t, db.AutoMigrate(new(Typed)))
			typed, gotTyped := []Typed{{ID: OrderID{want[0].ID}}, {OrderID{want[1].ID}, &OrderID{want[0].ID}}}, []Typed{}
			require.NoError(t, db.Create(&typed).Error)
			require.NoError(t, db.Order("id").Find(&gotTyped).Error)
			assert.Equal(t, typed, gotTyped)

			assert.Error(t, db.Exec("INSERT INTO invoices (total) VALUES (3)").Error, "a row needs an ID")
			assert.NoError(t, db.Exec("INSERT INTO untaggeds (total) VALUES (3)").Error, "the database makes one up")
		})
	}
}

func TestOnlyAPointerIsNullInJSON(t *testing.T) {
	text, err := json.Marshal(struct {
		Pointer *uid.ID
		Null    sql.Null[uid.ID]
	}{})
	require.NoError(t, err)
	assert.JSONEq(t, `{"Pointer":null,"Null":{"V":"0","Valid":false}}`, string(text))
}
