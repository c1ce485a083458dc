package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestBSON(t *testing.T) { forBoth(t, testBSON[typedID], testBSON[OrderID]) }

func testBSON[ID ~int64](t *testing.T) {
	type document struct {
		ID   ID `bson:"_id"`
		None ID `bson:",omitempty"`
		List []ID
	}
	want, got := document{ID: number, List: []ID{number}}, document{}
	data, err := bson.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, `{"_id":{"$numberLong":"`+decimal+`"},"list":[{"$numberLong":"`+decimal+`"}]}`, bson.Raw(data).String())
	require.NoError(t, bson.Unmarshal(data, &got))
	assert.Equal(t, want, got)
}
