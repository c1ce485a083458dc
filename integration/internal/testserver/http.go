package testserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Get returns the body at url, or nothing if there is none to be had.
func Get(ctx context.Context, client *http.Client, url string) string {
	body, _ := get(ctx, client, url)
	return body
}

// Shows returns an error unless the body at url contains text. It suits [Daemon.Await].
func Shows(ctx context.Context, client *http.Client, url, text string) error {
	body, err := get(ctx, client, url)
	if err == nil && !strings.Contains(body, text) {
		return fmt.Errorf("%s shows %.500q; want %q", url, body, text)
	}
	return err
}

func get(ctx context.Context, client *http.Client, url string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	reply, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}
