package main

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func parse(input string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	var c parseCmd
	c.Layout = uid.Standard()
	err = c.run(strings.NewReader(input), &out, &errOut)
	return out.String(), errOut.String(), err
}

const parsed = "270892177293320193 time=2026-01-01T00:00:00Z worker=1 sequence=1\n"

func TestParseReadsWhatPeoplePaste(t *testing.T) {
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("270892177293320193\r\n")
	require.NoError(t, err)
	for _, input := range []string{
		"270892177293320193",
		"\n\t 270892177293320193\u00a0\r\n\r\n",
		"\ufeff270892177293320193\n",
		powerShell,
		`"270892177293320193",`,
		`="270892177293320193"`,
		"“270892177293320193”",
		"'270892177293320193",
		"07gk700000801",
		"07GK-7000-00801",
		`{"id":"270892177293320193"}`,
		`  { "id": 270892177293320193, "name": "a,b" },`,
		`{"id":270892177293320200,"id_str":"270892177293320193"}`,
		`{"idStr":"270892177293320193","id":2.708921772933202e17}`,
		`{"id_string":"270892177293320193"}`,
		`{"id":270892177293320193,"id_str":null,"ID":"270892177293320193"}`,
		"--------------------\n 270892177293320193\n",
	} {
		stdout, stderr, err := parse(input)
		require.NoError(t, err, stderr)
		assert.Equal(t, parsed, stdout, "%q", input)
	}
}

func TestParseGoesOnAfterABadLine(t *testing.T) {
	for line, cause := range map[string]string{
		"1.80364E+17":                            `"1.80364E+17": a spreadsheet has rounded it`,
		"-8989010000000000000":                   "past its layout's end",
		"id":                                     "want decimal digits",
		"270 892 177":                            "want decimal digits",
		"-1234567890123":                         "--allow-negative",
		"order_id":                               "if this is a header",
		"270892177293320193,Ann":                 "several columns, as a CSV export does; want one ID a line, so pick its column: cut -d',' -f1",
		`"270892177293320193";"1"`:               "cut -d';' -f1",
		"270892177293320193\t1":                  "cut -f1",
		",Ann,270892177293320193":                "cut -d',' -f3 FILE",
		"name;Order_ID":                          "cut -d';' -f2 FILE",
		"| 7 | Ann |":                            "cut -d'|' -f2 ",
		`{"id":7,"id_str":"270892177293320193"}`: `two IDs, "270892177293320193" and "7"`,
		`{"id":270892177293320193,"ID":270892177293320194}`: "two IDs",
		"270,892,177":              "want decimal digits",
		"1,80364E+17":              "a spreadsheet has rounded it",
		`{"ids":["1","2"]}`:        "jq -r '.ids[]'",
		`{"id":null}`:              "want decimal digits",
		"1\r2\r":                   "end in CR alone",
		"0000000000033":            "write 33 for decimal, or 0-000000000033 for base 32, or say which with --input",
		strings.Repeat("1", 4097):  "longer than 4 KiB",
		strings.Repeat(" ", 1<<20): "longer than 4 KiB",
	} {
		stdout, stderr, err := parse("270892177293320193\n\n" + line + "\n270892177293320193\n")
		require.ErrorContains(t, err, "could not parse 1 of")
		assert.Equal(t, parsed+parsed, stdout)
		assert.Regexp(t, `^uidgen: line 3: [^\n]{10,200}\n$`, stderr)
		assert.Contains(t, stderr, cause)
	}
}

func TestParseNotesANumberThatMayBeRounded(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":270892177293320200}`:                               "uidgen: line 1: " + roundingNote + "\n",
		`{"id":"270892177293320200"}`:                             "",
		`{"id":270892177293320200,"id_str":"270892177293320200"}`: "",
		`{"id":270892177293320193}`:                               "",
		`{"id":9007199254740991}`:                                 "",
		"270892177293320200":                                      "",
	} {
		stdout, stderr, err := parse(line + "\n" + line)
		require.NoError(t, err)
		assert.Equal(t, 2, strings.Count(stdout, "\n"))
		assert.Equal(t, want, stderr, line)
	}
}

func parseArgs(t *testing.T, line string) (stdout, stderr string, err error) {
	t.Helper()
	c, _, err := parseLine(t, "parse UIDGEN_LAYOUT=standard "+line)
	require.NoError(t, err)
	var out, errOut strings.Builder
	err = c.Parse.run(strings.NewReader("270892177293320193"), &out, &errOut)
	return out.String(), errOut.String(), err
}

func TestParseArguments(t *testing.T) {
	for line, want := range map[string]string{
		"-": parsed,
		"--layout 41/10/12/1ms@1420070400000 175928847299117063": "175928847299117063 time=2016-04-30T11:18:25.796Z worker=32 sequence=7\n",
		"--layout baidu --format baidu --allow-negative -- -7820801989368220983": `{"UID":"-7820801989368220983",` +
			`"timestamp":"2026-03-08 08:20:16","workerId":"3631183","sequence":"4809"}` + "\n",
		"--layout baidu --allow-negative -- -9223372036854775808": "-9223372036854775808 time=2024-11-20T21:24:16+08:00 worker=0 sequence=0\n",
	} {
		stdout, stderr, err := parseArgs(t, line)
		require.NoError(t, err, stderr)
		assert.Equal(t, want, stdout+stderr)
	}
	for line, cause := range map[string]string{
		"ids.csv":                              "uidgen parse < FILE",
		t.TempDir():                            "uidgen parse < FILE",
		"--layout mini --allow-negative -- -5": "only a layout of 63 bits",
		"postgres://app:hunter2@db/ids":        "app:***@db",
	} {
		_, stderr, err := parseArgs(t, line)
		require.Error(t, err)
		assert.Contains(t, stderr, cause)
	}
}

func TestParseAgreesWithTheRoute(t *testing.T) {
	route := uidhttp.New(uidtest.New())
	for text, want := range map[string]string{
		"0000000000001": "1", "0-000000000012": "34", "012-345-678-9012": "38390726480134178", "1234567890123": "1234567890123",
		"07gk-7000-00801": "270892177293320193", "='12';": "12",
		"0000000000012": "", "-1234567890123": "", "07GK70000080": "",
	} {
		reply := httptest.NewRecorder()
		route.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/parse/"+url.PathEscape(text), nil))
		stdout, _, err := parseArgs(t, "--format json -- "+text)
		if want == "" {
			assert.Error(t, err, text)
			assert.Equal(t, http.StatusBadRequest, reply.Code, text)
		} else {
			assert.Contains(t, stdout, `"id":"`+want+`"`, text)
			assert.Equal(t, stdout, reply.Body.String(), text)
		}
	}
}

func FuzzParseInput(f *testing.F) {
	f.Add("1\r\n\"2\"\n\nx")
	f.Add(`{"id":1,"id_str":"1"}` + "\n+---+\n| 1 |")
	f.Add("\xff\xfe1\x00\n\x00")
	f.Fuzz(func(t *testing.T, input string) {
		stdout, stderr, err := parse(input)
		complaints := strings.Count(stderr, "\n") - strings.Count(stderr, roundingNote+"\n")
		require.Equal(t, complaints > 0, err != nil)
		require.LessOrEqual(t, strings.Count(stdout, "\n")+complaints, strings.Count(input, "\n")+1)
	})
}
