package main

// IDs as people paste them and programs export them.

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/uidgen/uidgen/internal/text/idtext"
	"github.com/uidgen/uidgen/uid"
)

const maxLine = 4 << 10

var errBlank = errors.New("the line is blank")

// readID returns the one ID in text. It is negative only with --allow-negative.
func (c *parseCmd) readID(text string) (uid.ID, error) {
	s := idtext.Trim(text)
	switch {
	case strings.Contains(s, "\r"):
		return 0, errors.New("its lines end in CR alone; save it with LF or CRLF")
	case len(text) > maxLine:
		return 0, fmt.Errorf("%q… is longer than 4 KiB; want one ID a line", text[:40])
	case s == "" || tableRule.MatchString(s):
		return 0, errBlank
	case s[0] == '{' || s[0] == '[':
		var err error
		if s, err = idInJSON(s); err != nil {
			return 0, err
		}
		text = s
	}
	id, err := c.parseID(s)
	if err != nil {
		err = c.explain(text, err)
	}
	return id, err
}

func (c *parseCmd) parseID(s string) (id uid.ID, err error) {
	if m := likePublicID.FindStringSubmatch(s); m != nil {
		return c.parsePublicID(m[1], s)
	}
	switch c.Input {
	case "base32":
		return uid.ParseBase32(s)
	case "decimal":
		id, err = uid.ParseID(s)
	default:
		id, err = idtext.Parse(s, c.Layout)
	}
	if n, signedErr := strconv.ParseInt(s, 10, 64); s[0] == '-' && signedErr == nil {
		if c.AllowNegative {
			return uid.ID(n), nil
		}
		return 0, fmt.Errorf("%w; --allow-negative reads it as Java does", err)
	}
	return id, err
}

var (
	// One number with a decimal comma, or with commas between its thousands.
	commaInNumber = regexp.MustCompile(`^(\d,\d+[eE]\+?\d+|\d{1,3}(,\d{3})+)$`)
	fileName      = regexp.MustCompile(`\.[A-Za-z]{2,5}$`)
	header        = regexp.MustCompile(`^\pL[\pL_ ]*$`)
	tableRule     = regexp.MustCompile(`^\+?---[-+]*$`) // as mysql and psql draw between rows
	// A column's value that is long enough to be an ID, and a column's name that says it is.
	idValue = regexp.MustCompile(`^(-?\d{13,19}|[0-7][[:alnum:]]{12}|\w+_[[:alnum:]]{26})$`)
	idName  = regexp.MustCompile(`(?i)^(\w+_)?id$`)
)

// explain replaces or extends err where text shows what the user meant to do.
func (c *parseCmd) explain(text string, err error) error {
	s := idtext.Trim(text)
	if len(c.IDs) > 0 {
		if _, statErr := os.Stat(s); statErr == nil || fileName.MatchString(s) {
			return fmt.Errorf("%q looks like a file's name; give the file as standard input: uidgen parse < FILE", s)
		}
	}
	switch i := strings.IndexAny(s, ",;|\t"); {
	case i >= 0 && !commaInNumber.MatchString(s):
		return columnAdvice(text, s[i:i+1])
	case errors.Is(err, idtext.ErrAmbiguous):
		return fmt.Errorf("%w, or say which with --input", err)
	case len(c.IDs) == 0 && header.MatchString(s):
		return fmt.Errorf("%w; if this is a header, skip it with tail -n +2", err)
	}
	return err
}

// columnAdvice gives the command that picks the IDs out of lines like this one.
func columnAdvice(line, delimiter string) error {
	columns := strings.Split(line, delimiter)
	for i := range columns {
		columns[i] = idtext.Trim(columns[i])
	}
	i := slices.IndexFunc(columns, func(s string) bool { return idValue.MatchString(s) || idName.MatchString(s) })
	if i < 0 {
		i = slices.IndexFunc(columns, func(s string) bool { return s != "" })
	}
	field := max(i, 0) + 1
	source, command := "a CSV export", fmt.Sprintf("cut -d'%s' -f%d FILE", delimiter, field)
	switch delimiter {
	case "\t":
		command = fmt.Sprintf("cut -f%d FILE", field)
	case "|": // -s drops the rules and the count of rows, and grep drops the header
		source, command = "a table from mysql or psql", fmt.Sprintf("cut -d'|' -f%d -s FILE | grep '[0-9]'", field)
	}
	return fmt.Errorf("it has several columns, as %s does; want one ID a line, so pick its column: %s | uidgen parse", source, command)
}

// decoded drops a byte-order mark, and decodes UTF-16 if the mark says so.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
}

// eachLine calls f with each line of r and its number. Of a line past maxLine, f
// gets just enough to see that, and the rest is never held.
func eachLine(r io.Reader, f func(n int, line string) error) error {
	lines := bufio.NewReaderSize(decoded(r), 2*maxLine)
	for n := 1; ; n++ {
		line, more, err := lines.ReadLine()
		if err == nil {
			err = f(n, string(line))
		}
		for more && err == nil {
			_, more, err = lines.ReadLine()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// flushFirst shows the results so far before it waits for more input.
type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}
