package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/uidgen/uidgen/uid"
)

const maxLine = 4 << 10

type parseCmd struct {
	IDs []string `arg:"" name:"id" optional:"" help:"IDs to split. Default: one a line from standard input."`

	layoutFlag
	Format word `enum:"text,json,baidu" default:"text" help:"text, json, or baidu for the line of the Java parseUID."`
	Input  word `enum:"auto,decimal,base32" default:"auto" help:"auto, decimal or base32. auto reads digits as decimal, and 13 characters with a letter as base 32."`
}

func (*parseCmd) Help() string {
	return `Reads IDs as they are pasted or exported: with spaces, quotes, blank lines, CRLF, a byte-order mark, or in UTF-16. A bad ID is reported, the rest are still split, and the exit status is 1.

Example:

	uidgen parse --layout 29/21/13@2016-09-20T00:00:00+08:00 180363646902239241`
}

// shieldNegativeIDs keeps "parse -123" from being read as a flag, by a space that bare strips.
func shieldNegativeIDs(args []string) []string {
	for i, arg := range args {
		if args[0] == "parse" && len(arg) > 1 && arg[0] == '-' && unicode.IsDigit(rune(arg[1])) {
			args[i] = " " + arg
		}
	}
	return args
}

func (c *parseCmd) Run(ctx context.Context) error {
	return interruptible(ctx, func() error { return c.run(os.Stdin, os.Stdout, os.Stderr) })
}

func (c *parseCmd) run(stdin io.Reader, stdout, stderr io.Writer) error {
	out := bufio.NewWriter(stdout)
	bad := 0
	emit := func(place string, n int, text string) error {
		line, err := c.split(text)
		if err == nil {
			_, err = out.WriteString(line)
			return err
		}
		bad++
		if err := out.Flush(); err != nil { // keeps the two streams in order
			return err
		}
		_, err = fmt.Fprintf(stderr, "uidgen: %s %d: %v\n", place, n, err)
		return err
	}

	var err error
	if len(c.IDs) == 0 {
		err = eachLine(flushFirst{stdin, out}, func(n int, line string) error { return emit("line", n, line) })
	}
	for i := 0; i < len(c.IDs) && err == nil; i++ {
		err = emit("argument", i+1, c.IDs[i])
	}
	if err = cmp.Or(err, out.Flush()); err == nil && bad > 0 {
		err = fmt.Errorf("could not parse %d of the IDs", bad)
	}
	return err
}

// split returns the line to print for text, which is empty if text is blank.
func (c *parseCmd) split(text string) (string, error) {
	s := bare(text)
	if strings.Contains(s, "\r") {
		return "", errors.New("its lines end in CR alone; save it with LF or CRLF")
	}
	if len(text) > maxLine {
		return "", fmt.Errorf("%q… is longer than 4 KiB; want one ID a line", text[:40])
	}
	if s == "" {
		return "", nil
	}
	id, err := c.parseID(s)
	if err != nil {
		return "", err
	}
	p, err := c.layout().Decompose(id)
	if err != nil {
		return "", err
	}
	switch c.Format {
	case "baidu":
		return p.BaiduJSON() + "\n", nil
	case "json":
		line, err := json.Marshal(p)
		return string(line) + "\n", err
	default:
		return fmt.Sprintf("%d time=%s worker=%d sequence=%d\n", p.ID, p.Time.Format(time.RFC3339Nano), p.Worker, p.Sequence), nil
	}
}

// bare strips what people and programs put around an ID: spaces, quotes, a list's
// commas, and the = with which a spreadsheet keeps it as text.
func bare(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Quotation_Mark, unicode.Cf) || strings.ContainsRune("`,;=", r)
	})
}

func (c *parseCmd) parseID(s string) (uid.ID, error) {
	if c.Input == "base32" {
		return uid.ParseBase32(s)
	}
	id, err := uid.ParseID(s)
	if c.Input == "decimal" || err == nil && s[0] != '0' {
		return id, err
	}
	switch other, otherErr := uid.ParseBase32(s); {
	case otherErr != nil:
		return id, err
	case err != nil:
		return other, nil
	}
	return 0, fmt.Errorf("%q may be decimal or base 32; say which with --input", s)
}

// eachLine calls f with each line of r and its number. Of a line past maxLine, f
// gets just enough to see that, and the rest is never held.
func eachLine(r io.Reader, f func(n int, line string) error) error {
	lines := bufio.NewReaderSize(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)), 2*maxLine)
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
