// Command relay-ask asks Gate Relay for an approval: of one command, or of a coding agent's calls.
//
// An agent starts it for every call, so it must start fast. It links no chat, database, engine or
// policy code.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/asker"
	"gaterelay/internal/version"
	"gaterelay/internal/wording"
)

const usage = `relay-ask asks Gate Relay for an approval.

  relay-ask [--purpose TEXT] -- COMMAND...   ask, and run the command only if it is approved
  relay-ask install claude|codex             have a coding agent ask the relay
  relay-ask check [claude|codex]             say whether that will work, from this folder
  relay-ask hook claude|codex                what the agent runs

  --timeout 1h   how long people have to decide

Settings:

  RELAY_URL       the relay's address; https unless loopback
  RELAY_ASK_KEY   this agent's key, from "relay key"; or RELAY_ASK_KEY_FILE

The exit status is the command's own, 77 if it was denied, or 75 if there was no decision.
`

// The statuses from 64 to 77 are those of sysexits.h. None is 2, which Codex takes for a denial.
const (
	exitFailure    = 1
	exitUsage      = 64
	exitNoDecision = 75
	exitDenied     = 77
	exitCannotRun  = 126
	exitNotFound   = 127
)

func main() { os.Exit(dispatch(os.Args[1:])) }

// options are the command line.
type options struct {
	timeout time.Duration // 0 if not given
	purpose string
	version bool
	words   []string // those before any "--"
	command []string // those after it
}

func parse(args []string) (options, error) {
	var o options
	if i := slices.Index(args, "--"); i >= 0 {
		args, o.command = args[:i], args[i+1:]
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("timeout", "", func(text string) error {
		o.timeout, _ = wording.ParseDuration(text) // 0 is out of range
		if o.timeout < ask.MinTimeout || o.timeout > ask.MaxTime {
			return errors.New("it must be from 1s to 7d, with a unit, such as 90s, 5m or 8h")
		}
		return nil
	})
	flags.StringVar(&o.purpose, "purpose", "", "")
	flags.BoolVar(&o.version, "version", false, "")
	for {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if flags.NArg() == 0 {
			break
		}
		o.words, args = append(o.words, flags.Arg(0)), flags.Args()[1:]
		if o.words[0] == "help" {
			return o, flag.ErrHelp
		}
		if !slices.Contains([]string{"hook", "install", "check"}, o.words[0]) {
			return o, fmt.Errorf("to ask about a command, put -- before it: relay-ask -- %s", o.words[0])
		}
	}
	if len(o.words) > 0 && (len(o.command) > 0 || o.purpose != "") {
		return o, fmt.Errorf("%s takes no command and no --purpose", o.words[0])
	}
	return o, nil
}

func dispatch(args []string) int {
	o, err := parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
		return 0
	case err != nil:
		say("%v; see relay-ask --help", err)
		return exitUsage
	case o.version:
		fmt.Println("relay-ask", version.String())
		return 0
	case len(o.command) > 0:
		return askAndRun(o)
	case len(o.words) > 0:
		return runAgentCommand(o)
	}
	fmt.Fprint(os.Stderr, usage)
	return exitUsage
}

// say writes one line to standard error. What others wrote stays text in it.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "relay-ask:", asker.Printable(fmt.Sprintf(format, args...)))
}

// fail says each line of an error, and returns the status.
func fail(status int, err error) int {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		say("%s", line)
	}
	return status
}
