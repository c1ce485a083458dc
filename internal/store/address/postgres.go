package address

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const wantPostgres = "want postgres://user:password@host:5432/database, or host=HOST dbname=NAME"

// readPostgresURL reads what follows postgres://.
func (a *Address) readPostgresURL(rest string) error {
	login, rest, err := cutLogin(rest)
	if err != nil {
		return err
	}
	user, _, _ := strings.Cut(login, ":")
	where, query, _ := strings.Cut(rest, "?")
	a.Kind = PostgreSQL
	opts, err := a.readQuery(user+" "+where, query)
	if err != nil {
		return err
	}
	return a.configurePostgres(strings.ReplaceAll(login, "@", "%40"), where, opts)
}

// keywordPair is libpq's grammar of one pair, and backslashed that of its escapes. The driver does
// not tell which keywords an address has, and which came from the environment.
var (
	keywordPair = regexp.MustCompile(`^([\w.-]+)\s*=(\s*)(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\v'\\])(?:\\.|[^\s\v\\])*)|$)(?:\s+|$)`)
	backslashed = regexp.MustCompile(`\\(.)`)
)

// readKeywords reads the form host=HOST dbname=NAME.
func (a *Address) readKeywords(text string) error {
	var opts options
	for text != "" {
		pair := keywordPair.FindStringSubmatch(text)
		// A blank value, as a missing variable leaves it, would take the next pair for its own.
		if pair == nil || pair[2] != "" && strings.Contains(pair[4], "=") || !isSecret(pair[1]) && containsAny(pair[4], ";", "://") {
			return errors.New("the store's address is malformed; want " + Forms + `; or PostgreSQL's keywords, as in host=HOST dbname=NAME, ` +
				`with spaces and no semicolons between them, and single quotes around a value that is empty or has spaces`)
		}
		value := backslashed.ReplaceAllString(pair[3]+pair[4], "$1")
		opts, text = append(opts, option{name: pair[1], value: value, raw: value}), text[len(pair[0]):]
	}
	a.Kind = PostgreSQL
	if err := a.readOptions("", opts); err != nil {
		return err
	}
	return a.configurePostgres("", "", opts)
}

// configurePostgres takes login and where as a URL has them: user:password and host:5432/database.
func (a *Address) configurePostgres(login, where string, opts options) error {
	if a.Table != "" && a.LeaseTable != "" && a.Table != a.LeaseTable {
		return errors.New("PostgreSQL has only a table of leases; name it with x-lease-table, and drop x-table")
	}
	a.Table, a.LeaseTable = "", cmp.Or(a.LeaseTable, a.Table)

	// The driver fills gaps from the PG* variables, which describe the application's own database.
	hosts, dbname, _ := strings.Cut(where, "/")
	service := opts.get("service")
	if service == "" && slices.ContainsFunc(strings.Split(cmp.Or(opts.get("host"), hosts), ","), lacksHost) {
		return errors.New("the address names no host, as a missing variable leaves it; " + wantPostgres + ", and for a socket the option host=/FOLDER")
	}
	if dbname+opts.get("dbname")+opts.get("database")+service == "" {
		return errors.New("the address names no database, as a missing variable leaves it; " + wantPostgres)
	}
	cfg, err := parsePostgres("postgres://"+login+"@"+where, opts)
	if err != nil {
		return err
	}
	for _, name := range []string{"options", "search_path"} {
		if opts.get(name) == "" && (service == "" || cfg.RuntimeParams[name] == os.Getenv("PGOPTIONS")) {
			delete(cfg.RuntimeParams, name)
		}
	}
	if err := checkSettings(cfg, opts); err != nil {
		return err
	}

	_, password, _ := strings.Cut(login, ":")
	filed, err := readPassword(opts, password+opts.get("password") != "")
	if err != nil {
		return err
	}
	cfg.Password = cmp.Or(filed, cfg.Password)
	// A named prepared statement would stay behind on one of PgBouncer's connections.
	cfg.DefaultQueryExecMode = pgx.QueryExecModeExec

	_, tenant, _ := strings.Cut(cfg.User, ".") // by which shared poolers, such as Supabase's, choose the server
	place := []string{"postgres", cfg.Database, a.LeaseTable, tenant, cfg.RuntimeParams["options"], cfg.RuntimeParams["search_path"]}
	for _, ways := range waysByHost(cfg) {
		place = append(place, fmt.Sprint(ways[0].Host, ":", ways[0].Port))
	}
	a.db = &database{Connector: postgresConnector{cfg}, place: place}
	return nil
}

// lacksHost reports whether one of a list of hosts is blank, or only a port. ::1 is neither.
func lacksHost(s string) bool { return strings.Trim(strings.TrimPrefix(s, ":"), "0123456789") == "" }

// parsePostgres has the driver read a URL and the options that are meant for it.
func parsePostgres(base string, opts options) (*pgx.ConnConfig, error) {
	query := make(url.Values)
	for _, o := range opts {
		if !isOwn(o.name) {
			query.Set(o.name, o.value)
		}
	}
	query.Del("pgbouncer") // Prisma's way to ask for what we always do
	if query.Get("ssl") == "true" && query.Has("sslmode") {
		query.Del("ssl") // it means sslmode=require, and must not replace a stricter mode
		if !containsAny(query.Get("sslmode"), "require", "verify") {
			return nil, errors.New("the options ssl and sslmode disagree; keep one")
		}
	}
	parse := func() (*pgx.ConnConfig, error) {
		return pgx.ParseConfig(base + "?" + strings.ReplaceAll(query.Encode(), "+", "%20"))
	}
	cfg, err := parse()
	// In the modes prefer and allow, the driver would ignore the CA and fall back to plain text.
	if err == nil && (query.Has("sslrootcert") || query.Has("sslcert")) && slices.ContainsFunc(waysByHost(cfg), mayFallBack) {
		query.Set("sslmode", "require")
		cfg, err = parse()
	}
	if e, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		e.ConnString = ""
		return nil, errors.New("the PostgreSQL driver refuses the address: " + strings.TrimPrefix(e.Error(), "cannot parse ``: "))
	}
	return cfg, err
}

// usualSettings are the server's settings that may stand directly after a password.
var usualSettings = []string{"application_name", "client_encoding", "datestyle", "options", "search_path", "statement_timeout", "timezone"}

// checkSettings looks at the options that the driver does not know, and would send to the server.
// The server names one that it does not know either, but only after it has been given the password.
func checkSettings(cfg *pgx.ConnConfig, opts options) error {
	for i, o := range opts {
		switch _, isSetting := cfg.RuntimeParams[o.name]; {
		case !isSetting:
		case isAboutTLS(o.name):
			return errForeignTLS(o)
		case o.name == "hostaddr":
			return errors.New("the address has hostaddr, which the driver, pgx, lacks; give the IP address as host")
		case i > 0 && isSecret(opts[i-1].name) && !slices.Contains(usualSettings, strings.ToLower(o.name)):
			return errors.New("the option after the password is not the driver's, so it may be part of the password; " +
				"put the password last, with %26 for & in a URL, or in single quotes among keywords")
		}
	}
	return nil
}

func errForeignTLS(o option) error {
	return fmt.Errorf("the address has %s, which the driver, pgx, lacks; want sslmode, and files in sslrootcert, sslcert and sslkey", o)
}
