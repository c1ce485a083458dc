package address

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Address{
		"mysql://app:pw@db/ids":   {Kind: MySQL, DSN: "mysql://app:pw@db/ids"},
		"app:p?x-a=b@tcp(db)/ids": {Kind: MySQL, DSN: "app:p?x-a=b@tcp(db)/ids"},
		"file:pw@tcp(db)/ids":     {Kind: MySQL, DSN: "file:pw@tcp(db)/ids"},
		"file:/pw@tcp(db)/ids":    {Kind: MySQL, DSN: "file:/pw@tcp(db)/ids"},
		"MySQL://db/ids?x-table=A&tls=true&X-Lease-Table=B&x-lease-ttl=90s&loc=Asia%2FShanghai&x-allow-unsafe-flush=TRUE": {
			Kind: MySQL, DSN: "mysql://db/ids?tls=true&loc=Asia%2FShanghai", Table: "A", LeaseTable: "B", TTL: 90 * time.Second, AllowUnsafeFlush: true,
		},
		"postgresql://db/ids?x-table=%22A%22.b": {Kind: PostgreSQL, DSN: "postgresql://db/ids", LeaseTable: `"A".b`},
		"host=db dbname=ids":                    {Kind: PostgreSQL, DSN: "host=db dbname=ids"},
		"kubernetes://":                         {Kind: Kubernetes},
		"kubernetes://shop/":                    {Kind: Kubernetes, Namespace: "shop"},
		"kubernetes:///orders":                  {Kind: Kubernetes, Name: "orders"},
		"kubernetes://shop/orders?x-kube-server=http://127.0.0.1:8001": {Kind: Kubernetes, Namespace: "shop", Name: "orders", Server: "http://127.0.0.1:8001"},
		"file:ids?x-lease-ttl=1m":                                      {Kind: Files, Dir: "ids", TTL: time.Minute},
		"file:ids":                                                     {Kind: Files, Dir: "ids"},
		"FILE:/var/100%#1/a@/b":                                        {Kind: Files, Dir: "/var/100%#1/a@/b"},
		"file:///var/my%20ids":                                         {Kind: Files, Dir: "/var/my ids"},
	} {
		for _, saved := range []string{text, " " + text + "\r\n", `"` + text + `"`, "\ufeff'" + text + "'\n\n"} {
			got, err := Parse(saved)
			require.NoError(t, err, saved)
			assert.Equal(t, want, got, saved)
		}
	}
}

func TestBadAddressesKeepTheirPasswords(t *testing.T) {
	const my, pg = "mysql://app:hunter2@db/ids?", "postgres://app:hunter2@db/ids?"
	for text, cause := range map[string]string{
		"":                                         "is blank",
		` "" `:                                     "is blank",
		my + "\n" + my:                             "several lines",
		"/var/lib/ids":                             "file:PATH or local",
		"redis://app:hunter2@db/0":                 "file:PATH or local",
		"k8s://shop/ids":                           "file:PATH or local",
		my + "x-tabel=a":                           `"x-tabel"; uidgen's options for MySQL are: x-table,`,
		my + "x-kube-server=a":                     `"x-kube-server"`,
		my + "x-table=a&x-table=b":                 "twice",
		my + "x-table=":                            "blank",
		my + "x-lease-ttl=60":                      "like 30s",
		my + "x-lease-ttl=0s":                      "like 30s",
		my + "x-allow-unsafe-flush=yes":            "true or false",
		pg + "x-table=a&x-lease-table=b":           "only a table of leases",
		pg + "hostaddr=10.0.0.1":                   "hostaddr, a keyword of libpq",
		"hostaddr=10.0.0.1 password=hunter2":       "give the address as host",
		"host=db keepalives=1":                     "keepalives, a keyword of libpq",
		"app:hunter2@tcp(db)/ids?x-table=a":        "only a URL",
		"host=db x-lease-ttl=1m":                   "only a URL",
		"mysql://app:a?x-hunter2=b@db/ids":         "percent-encode",
		"postgres://db/ids?password=a&x-hunter2=b": "unknown x- option",
		"kubernetes://app:hunter2@host/ids":        "NAMESPACE/NAME",
		"kubernetes://a/b/c":                       "NAMESPACE/NAME",
		"kubernetes://a/b?token=hunter2":           "unknown option",
		"file:":                                    "no folder",
		"file://ids":                               "three slashes",
		"file:~/ids":                               "in full",
		"file: /ids":                               "in full",
		"file:/ids?x-table=a":                      "are: x-lease-ttl",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, cause, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("p@s/s?x-table=a&#%: +")
	f.Add("file:///%")
	f.Add("kubernetes://a/b?x-lease-ttl=1s")
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := Parse(text); err == nil {
			require.Equal(t, a.Kind == MySQL || a.Kind == PostgreSQL, a.DSN != "")
			require.Equal(t, a.Kind == Files, a.Dir != "")
		}

		// As a password, the text changes nothing else.
		dsn := "mysql://" + url.UserPassword("app", text).String() + "@db/ids"
		a, err := Parse(dsn + "?x-lease-table=t")
		require.NoError(t, err)
		require.Equal(t, Address{Kind: MySQL, DSN: DSN(dsn), LeaseTable: "t"}, a)
	})
}
