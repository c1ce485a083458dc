package moving

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
)

func TestInPlaceOfLeaf(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	setUp, flags, _ := strings.Cut(snippet(t, "--listen :8080"), "\nuidgen serve ")
	s.run(setUp)
	service := clitest.OnStore(t, s.store).Serve(strings.Replace(flags, ":8080", "127.0.0.1:0", 1))
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		id, err := strconv.ParseInt(service.Call(method, "/api/snowflake/get/orders").Body, 10, 64)
		require.NoError(t, err)
		// Leaf has 12 bits of sequence, 10 of worker, and then milliseconds since its twepoch.
		assert.GreaterOrEqual(t, id>>12&1023, int64(768))
		assert.WithinDuration(t, time.Now(), time.UnixMilli(id>>22+1288834974657), time.Minute)
	}
}
