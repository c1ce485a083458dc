//go:build !unix

package filestore

func describeOwner(string) string { return "" }
