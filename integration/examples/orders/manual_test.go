package orders_test

// The code of docs/using-ids.md and docs/public-ids.md, and the mistakes that they warn of.
// The code for other tools is run by the tests in integration/tools.

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

const manual = "docs/using-ids.md"

func TestTheManualQuotesCodeThatRuns(t *testing.T) {
	words := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Join(strings.Fields(string(text)), " ")
	}
	var source string
	for _, pattern := range []string{"*.go", "../../tools/*.go", "../../../examples/orders/*.go"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, file := range files {
			source += words(file)
		}
	}
	// The SQL of the page on sharding is run as it is written.
	for page, languages := range map[string]string{manual: "go|sql", "docs/public-ids.md": "go", shardingPage: "go"} {
		blocks := regexp.MustCompile("```(?:"+languages+") (.*?) ```").FindAllStringSubmatch(words(filepath.Join(doctest.Root(t), page)), -1)
		require.NotEmpty(t, blocks)
		for _, block := range blocks {
			if !strings.Contains(block[1], "graphql.") && !strings.Contains(block[1], "entsql.") { // the page says that no test runs these
				assert.True(t, strings.Contains(source, block[1]), "no test runs this: %s", block[1])
			}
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

type CustomerID = uid.Of[Customer]

type Customer struct {
	ID       CustomerID
	Referrer *CustomerID // NULL in SQL, null in JSON
}

func TestOnlyAnAliasStaysAStringInJSON(t *testing.T) {
	id, err := uidtest.New().Next()
	require.NoError(t, err)
	customer := Customer{ID: CustomerID(id)}

	type defined uid.Of[Customer]
	text, err := json.Marshal([]any{customer.ID, defined(id)})
	require.NoError(t, err)
	assert.Equal(t, `["270892177293320192",270892177293320192]`, string(text))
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

func TestOnlyAPointerIsNullInJSON(t *testing.T) {
	text, err := json.Marshal(struct {
		Pointer *uid.ID
		Null    sql.Null[uid.ID]
	}{})
	require.NoError(t, err)
	assert.JSONEq(t, `{"Pointer":null,"Null":{"V":"0","Valid":false}}`, string(text))
}

func TestTheRangeOfADay(t *testing.T) {
	gen, day := uidtest.New(), month(time.January)
	lo, hi, err := gen.Layout().Range(day, day.AddDate(0, 0, 1))
	require.NoError(t, err)
	id, err := gen.Next()
	require.NoError(t, err)
	assert.True(t, lo <= id && id < hi)
}

func TestAStaticWorkerIDForTests(t *testing.T) {
	gen, err := uid.NewDefault(t.Context(), assigner.Static(1), uid.Config{Layout: uid.Milli()})
	require.NoError(t, err)
	issuesIDsOfThePresent(t, gen)
}

func TestATemporaryStoreForTests(t *testing.T) {
	store := "file:" + t.TempDir()
	require.NoError(t, uidgen.Init(t.Context(), store, uidgen.Setup{}))
	gen, err := uidgen.Open(t.Context(), store, uid.CachedConfig{})
	require.NoError(t, err)
	issuesIDsOfThePresent(t, gen)
}

func issuesIDsOfThePresent(t *testing.T, gen uid.Generator) {
	defer func() { assert.NoError(t, gen.Close()) }()
	id, err := gen.Next()
	require.NoError(t, err)
	parts, err := uid.Milli().Decompose(id)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), parts.Time, time.Minute)
}
