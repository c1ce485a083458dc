package mysqlconn

import (
	"errors"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/uidgen/uidgen/internal/retry"
)

// A server gives these only by chance, so the tests on a real one cannot count on them.
func TestErrorsOfALogin(t *testing.T) {
	unknownUser := classify(&mysql.MySQLError{Number: 1524, SQLState: [5]byte([]byte("HY000")), Message: "Plugin 'mysql_native_password' is not loaded"})
	assert.True(t, retry.IsPermanent(unknownUser))
	assert.ErrorContains(t, unknownUser, "check the user's name")

	assert.False(t, retry.IsPermanent(classify(errors.New("bad connection"))), "a server that hangs up during the handshake")
}
