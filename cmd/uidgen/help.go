package main

// What the command says about itself: help, version and shell completion.

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

type helpCmd struct {
	Command []string `arg:"" optional:"" predictor:"command" help:"The command to explain."`
}

func (c *helpCmd) Run(k *kong.Kong) error {
	about, err := kong.Trace(k, c.Command)
	if err != nil {
		return err
	}
	if about.Error != nil {
		return usageError{about.Error}
	}
	return about.PrintUsage(false)
}

// stampedVersion is set by the linker in the image's build, which may have no repository to look at.
var stampedVersion string

// version falls back on what the Go toolchain recorded: a tag, or the commit's time and hash.
func version() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(stampedVersion, recorded, "(devel)")
}

func versionLine() string {
	return fmt.Sprintf("uidgen %s %s %s/%s", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

type completionCmd struct {
	Shell word `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Prints a script that makes the shell ask uidgen, which must be on the PATH, for completions.

Example, for your shell's start-up file:

	eval "$(uidgen completion bash)"`
}

// The shell runs uidgen with COMP_LINE set, which kongplete answers.
func (c *completionCmd) Run() error {
	script := "complete -o default -C uidgen uidgen"
	switch c.Shell {
	case "zsh":
		script = "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" + script
	case "fish":
		script = "complete -c uidgen -f -a '(COMP_LINE=(commandline -cp) uidgen)'"
	}
	_, err := fmt.Println(script)
	return err
}
