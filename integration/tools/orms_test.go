package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func (order[ID]) TableName() string { return "orders" }

// onGORM runs test on a new database of each server.
func onGORM(t *testing.T, test func(*testing.T, *gorm.DB)) {
	for _, dialector := range []gorm.Dialector{
		mysql.New(mysql.Config{Conn: mysqltest.Any(t).NewDB(t).DB}),
		postgres.New(postgres.Config{Conn: pgtest.Any(t).NewDB(t).DB}),
	} {
		db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard})
		require.NoError(t, err)
		t.Run(dialector.Name(), func(t *testing.T) { test(t, db) })
	}
}

func TestGORM(t *testing.T) { forBoth(t, testGORM[typedID], testGORM[OrderID]) }

func testGORM[ID anyID](t *testing.T) {
	onGORM(t, func(t *testing.T, db *gorm.DB) {
		want, ids := twoOrders[ID]()
		require.NoError(t, db.AutoMigrate(new(order[ID])))
		require.NoError(t, db.Create(&want).Error)

		var count int
		require.NoError(t, db.Raw(countOrders).Scan(&count).Error)
		assert.Equal(t, 2, count)

		var byKeys, byCondition []order[ID]
		var second order[ID]
		require.NoError(t, db.Order("id").Find(&byKeys, ids).Error)
		require.NoError(t, db.Order("id").Where("id IN ?", ids).Find(&byCondition).Error)
		require.NoError(t, db.First(&second, ids[1]).Error)
		assert.Equal(t, want, byKeys)
		assert.Equal(t, want, byCondition)
		assert.Equal(t, want[1], second)

		for name, result := range map[string]*gorm.DB{
			"key":       db.First(new(order[OrderID]), unchecked),
			"keys":      db.Find(new([]order[OrderID]), []OrderID{unchecked}),
			"condition": db.Where("id = ?", unchecked).Find(new([]order[OrderID])),
			"struct":    db.Where(&order[OrderID]{Replaces: new(unchecked)}).Find(new([]order[OrderID])),
			"map":       db.Where(map[string]any{"replaces": unchecked}).Find(new([]order[OrderID])),
			"create":    db.Create(&order[OrderID]{ID: "7"}),
			"delete":    db.Delete(&order[OrderID]{ID: unchecked}),
		} {
			assert.ErrorIs(t, result.Error, uid.ErrInvalidID, name)
			assert.Zero(t, result.RowsAffected, name)
		}
	})
}

var gen uid.Generator

type Invoice struct {
	ID    uid.Of[Invoice] `gorm:"primaryKey;autoIncrement:false"`
	Total int
}

func (i *Invoice) BeforeCreate(*gorm.DB) error {
	if i.ID != 0 {
		return nil
	}
	id, err := gen.Next()
	i.ID = uid.Of[Invoice](id)
	return err
}

func TestGORMWithATagAndAHook(t *testing.T) {
	onGORM(t, func(t *testing.T, db *gorm.DB) {
		gen = uidtest.New()
		require.NoError(t, db.AutoMigrate(new(Invoice)))
		require.NoError(t, db.Create([]Invoice{{Total: 1}, {Total: 2}}).Error)
		var got []Invoice
		require.NoError(t, db.Order("id").Find(&got).Error)
		assert.Equal(t, []Invoice{{270892177293320192, 1}, {270892177293320193, 2}}, got)

		assert.Error(t, db.Exec("INSERT INTO invoices (total) VALUES (3)").Error, "a row needs an ID")
	})
}

func TestBun(t *testing.T) { forBoth(t, testBun[typedID], testBun[OrderID]) }

func testBun[ID anyID](t *testing.T) {
	server, ctx := pgtest.Any(t).NewDB(t), t.Context()
	db := bun.NewDB(server.DB, pgdialect.New())
	type row struct {
		bun.BaseModel `bun:"table:orders,alias:o"`

		ID       ID   `bun:",pk,type:bigint"`
		Replaces *ID  `bun:",type:bigint"`
		Related  []ID `bun:",array,type:bigint[]"`
	}
	orders, ids := twoOrders[ID]()
	want := []row{{ID: ids[0]}, {ID: ids[1], Replaces: orders[1].Replaces, Related: ids}}
	_, err := db.NewCreateTable().Model(new(row)).Exec(ctx)
	require.NoError(t, err)
	_, err = db.NewInsert().Model(&want).Exec(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 2, server.Int(countOrders))
	assert.Equal(t, "bigint bigint[]", server.Text("SELECT pg_typeof(id) || ' ' || pg_typeof(related) FROM orders"))

	var got []row
	require.NoError(t, db.NewSelect().Model(&got).Where("id IN (?)", bun.List(ids)).Order("id").Scan(ctx))
	assert.Equal(t, want, got)

	for _, arg := range []any{unchecked, new(unchecked), bun.List([]OrderID{unchecked})} {
		assert.Error(t, db.NewSelect().Model(&got).Where("id IN (?)", arg).Scan(ctx))
	}
	assert.Error(t, db.NewSelect().Model(&got).Where("id = ANY(?)", pgdialect.Array([]OrderID{unchecked})).Scan(ctx))
}
