package address

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// These have the forms that hosts print, with names and passwords made up. They are only parsed.
func TestHostsSpellings(t *testing.T) {
	ca, _, _ := writeCertificate(t)
	for _, c := range []struct{ host, text, want, refusal string }{
		{"RDS", "jane:db:3306/?Action=connect&X-Amz-Security-Token=a%2Fb@tcp(a.rds.example:3306)/app?tls=true&allowCleartextPasswords=true",
			"jane db:3306/?Action=connect&X-Amz-Security-Token=a%2Fb a.rds.example:3306 app verify-host", ""},
		{"RDS", "host=a.rds.example port=5432 user=jane password=db:5432/?Action=connect&DBUser=jane dbname=app",
			"jane db:5432/?Action=connect&DBUser=jane a.rds.example:5432 app preferred", ""},
		{"RDS", "jane:pw@tcp(a.rds.example:3306)/app?allowCleartextPasswords=true&tls=rds", "", "x-tls-ca"},

		{"Cloud SQL", "app:pw@unix(/cloudsql/project:region:instance)/ids?parseTime=true", "app pw /cloudsql/project:region:instance ids plain", ""},
		{"Cloud SQL", "user=app password=pw database=ids host=/cloudsql/project:region:instance", "app pw /cloudsql/project:region:instance:5432 ids plain", ""},

		{"Azure", "host=a.azure.example port=5432 dbname=ids user=app password=pw sslmode=require", "app pw a.azure.example:5432 ids required", ""},
		{"Azure", "Server=a.azure.example;Database=ids;Port=5432;User Id=app;Password=pw;", "", "no semicolons"},
		{"Azure", `Server= "a.azure.example"; Port=3306; Database= "ids"; Uid= "app@a"; Pwd="pw"; SslMode=Required;`, "", "no semicolons"},
		{"Azure", "jdbc:mysql://a.azure.example:3306/ids?verifyServerCertificate=true&useSSL=true&requireSSL=true", "", "jdbc:"},
		{"Azure", "mysql://app:pw@a.azure.example:3306/ids?verifyServerCertificate=true&useSSL=true", "", "verifyServerCertificate, which is another driver's"},

		{"DigitalOcean", "postgres://doadmin:pw@a.do.example:25060/defaultdb?sslmode=require", "doadmin pw a.do.example:25060 defaultdb required", ""},
		{"DigitalOcean", "mysql://doadmin:pw@a.do.example:25060/defaultdb?ssl-mode=REQUIRED", "doadmin pw a.do.example:25060 defaultdb required", ""},
		{"DigitalOcean", "Server=a.do.example;Port=25060;Database=ids;Uid=app;Pwd=pw;", "", "no semicolons"},

		{"Aiven", "mysql://avnadmin:pw@a.aiven.example:12691/defaultdb?ssl-mode=REQUIRED", "avnadmin pw a.aiven.example:12691 defaultdb required", ""},
		{"Aiven", "postgres://avnadmin:pw@a.aiven.example:12691/defaultdb?sslmode=verify-ca&sslrootcert=" + ca, "avnadmin pw a.aiven.example:12691 defaultdb verify-ca", ""},
		{"Aiven", "mysql --user avnadmin --password=pw --host a.aiven.example --port 12691 defaultdb", "", "a command line"},

		{"PlanetScale", "mysql://app:pw@a.psdb.example/ids?sslaccept=strict", "app pw a.psdb.example:3306 ids verify-host", ""},
		{"PlanetScale", `mysql://app:pw@a.psdb.example/ids?ssl={"rejectUnauthorized":true}`, "app pw a.psdb.example:3306 ids verify-host", ""},
		{"PlanetScale", "app:pw@tcp(a.psdb.example)/@primary?tls=true&interpolateParams=true", "app pw a.psdb.example:3306 @primary verify-host", ""},

		{"Neon", "postgresql://alex:pw@ep-a-pooler.neon.example/ids?sslmode=require&channel_binding=require", "alex pw ep-a-pooler.neon.example:5432 ids required", ""},
		{"Neon", "postgresql://alex:pw@ep-a.neon.example/ids?sslmode=verify-full", "alex pw ep-a.neon.example:5432 ids verify-host", ""},
		{"Neon", "psql postgresql://alex:pw@ep-a.neon.example:5432/ids?sslmode=require", "", "a command line"},

		{"Supabase", "postgres://postgres.ref:pw@pooler.supabase.example:6543/postgres?pgbouncer=true", "postgres.ref pw pooler.supabase.example:6543 postgres preferred", ""},

		{"Heroku", "postgres://app:pw@ec2-a.heroku.example:5432/ids?sslmode=require", "app pw ec2-a.heroku.example:5432 ids required", ""},
		{"Heroku", "mysql://app:pw@a.cleardb.example/heroku_ids?reconnect=true", "", "option reconnect"},
	} {
		if c.refusal == "" {
			assert.Equal(t, c.want, describe(t, c.text), c.host)
			continue
		}
		_, err := Parse(c.text)
		assert.ErrorContains(t, err, c.refusal, c.host)
	}
}
