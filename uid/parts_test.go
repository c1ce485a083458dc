package uid_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
)

// The expected lines are the output of parseUID in Baidu's Java uid-generator.
func TestBaiduJSON(t *testing.T) {
	for _, tt := range []struct{ layout, want string }{
		{"29/21/13@2016-09-20T00:00:00+08:00", `{"UID":"180363646902239241","timestamp":"2017-01-19 12:15:46","workerId":"4","sequence":"9"}`},
		{"28/22/13@2016-05-20T00:00:00+08:00", `{"UID":"0","timestamp":"2016-05-20 00:00:00","workerId":"0","sequence":"0"}`},
		{"28/22/13@2016-05-20T00:00:00+08:00", `{"UID":"9223372036854775807","timestamp":"2024-11-20 21:24:15","workerId":"4194303","sequence":"8191"}`},
		{"28/22/13@2016-05-20T00:00:00+08:00", `{"UID":"5603857556166564080","timestamp":"2021-07-20 15:48:40","workerId":"915858","sequence":"6384"}`},
		{"29/21/13@2016-09-20T00:00:00+08:00", `{"UID":"9223372036854775807","timestamp":"2033-09-24 18:48:31","workerId":"2097151","sequence":"8191"}`},
		{"29/21/13@2016-09-20T00:00:00+08:00", `{"UID":"8270589064069192246","timestamp":"2031-12-22 21:27:23","workerId":"1669272","sequence":"6710"}`},
		{"31/23/9@2016-09-20T00:00:00+08:00", `{"UID":"9223372036854775807","timestamp":"2084-10-08 03:14:07","workerId":"8388607","sequence":"511"}`},
		{"31/23/9@2016-09-20T00:00:00+08:00", `{"UID":"6806895749346158540","timestamp":"2066-12-10 05:11:58","workerId":"5075571","sequence":"460"}`},
		{"30/27/6@2020-02-29T00:00:00+08:00", `{"UID":"4573779325439453545","timestamp":"2037-01-12 16:59:52","workerId":"18309285","sequence":"41"}`},
		{"32/20/11@2024-01-01T00:00:00+08:00", `{"UID":"9223372036854775807","timestamp":"2160-02-07 06:28:15","workerId":"1048575","sequence":"2047"}`},
		{"32/20/11@2024-01-01T00:00:00+08:00", `{"UID":"5631712927133162568","timestamp":"2107-02-07 16:04:51","workerId":"415723","sequence":"1096"}`},
		{"28/22/13@2016-05-20T00:00:00Z", `{"UID":"9223372036854775807","timestamp":"2024-11-20 21:24:15","workerId":"4194303","sequence":"8191"}`},
		{"28/22/13@2016-05-20T00:00:00Z", `{"UID":"6401250877707058893","timestamp":"2022-04-15 06:15:20","workerId":"1072919","sequence":"7885"}`},
		{"29/21/13@2016-09-20T00:00:00Z", `{"UID":"2456024453066203325","timestamp":"2021-04-01 14:57:18","workerId":"1172857","sequence":"189"}`},
		{"31/23/9@2016-09-20T00:00:00Z", `{"UID":"368033944741904670","timestamp":"2019-06-08 18:39:40","workerId":"2019392","sequence":"286"}`},
		{"30/27/6@2020-02-29T00:00:00Z", `{"UID":"1983233915647789045","timestamp":"2027-06-24 05:00:14","workerId":"73582111","sequence":"53"}`},
		{"32/20/11@2024-01-01T00:00:00Z", `{"UID":"3481999628384714373","timestamp":"2075-05-19 13:53:49","workerId":"376119","sequence":"1669"}`},
	} {
		var in struct{ UID uid.ID }
		require.NoError(t, json.Unmarshal([]byte(tt.want), &in))
		assert.Equal(t, tt.want, decompose(t, layout(t, tt.layout), in.UID).BaiduJSON())
	}
}

func TestComposeInvertsDecompose(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, l := range []uid.Layout{uid.Standard(), uid.Wide(), uid.Baidu(), uid.Twitter(), uid.GenIDJS(), uid.Mini()} {
		largest := uid.ID(math.MaxInt64 >> (63 - l.TimeBits - l.WorkerBits - l.SeqBits))
		for i := range 1000 {
			id := largest
			if i > 0 {
				id = uid.ID(rng.Int64N(int64(largest))) >> rng.IntN(8)
			}
			p := decompose(t, l, id)
			back, err := l.Compose(p)
			require.NoError(t, err)
			require.Equal(t, id, back)

			lo, hi, err := l.Bounds(p.Time, p.Time.Add(l.Tick-1))
			require.NoError(t, err)
			require.True(t, lo <= id && id <= hi)
			require.Equal(t, uid.ID(1)<<(l.WorkerBits+l.SeqBits)-1, hi-lo)
		}
	}
}

func TestPartsThatDoNotFit(t *testing.T) {
	l := uid.Mini()
	for _, id := range []uid.ID{-1, 1 << 53} {
		_, err := l.Decompose(id)
		require.ErrorIs(t, err, uid.ErrInvalidID)
	}
	for _, p := range []uid.Parts{
		{Time: l.Epoch.Add(-1)}, {Time: l.End()}, {Time: time.Unix(1<<60, 0)},
		{Time: l.Epoch, Worker: 16}, {Time: l.Epoch, Worker: -1},
		{Time: l.Epoch, Sequence: 1 << 15}, {Time: l.Epoch, Sequence: -1},
	} {
		_, err := l.Compose(p)
		require.ErrorIs(t, err, uid.ErrInvalidID, "%+v", p)
	}
	_, _, err := l.Bounds(l.Epoch.Add(time.Hour), l.Epoch)
	require.ErrorContains(t, err, "swap")
	_, err = uid.Layout{}.Decompose(1)
	require.ErrorIs(t, err, uid.ErrInvalidConfig)
}
