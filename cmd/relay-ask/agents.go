package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"gaterelay/internal/ask/asker"
	"gaterelay/internal/ask/hook"
	"gaterelay/internal/ask/install"
)

// runAgentCommand runs hook, install or check.
func runAgentCommand(o options) int {
	name, rest := o.words[0], strings.Join(o.words[1:], " ")
	agent := hook.Agent(rest)
	switch {
	case name == "check" && rest == "":
		return check()
	case !slices.Contains(hook.Agents, agent):
		say("%s takes claude or codex", name)
		return exitUsage
	case name == "check":
		return check(agent)
	case name == "install":
		return installHook(agent, o)
	}
	signal.Ignore(syscall.SIGPIPE) // if the agent dies, the hook must live to withdraw its question
	ctx, _ := untilSignal()
	if err := (hook.Hook{Agent: agent, Timeout: o.timeout, Getenv: os.Getenv}).Run(ctx, os.Stdin, os.Stdout); err != nil {
		return fail(exitFailure, err)
	}
	return 0
}

func installHook(agent hook.Agent, o options) int {
	path, err := install.SettingsFile(agent, os.Getenv)
	if err != nil {
		return fail(exitFailure, err)
	}
	program, err := ownPath()
	if err != nil {
		return fail(exitFailure, err)
	}
	changed, err := install.Hook{Agent: agent, Program: program, Timeout: o.timeout}.AddTo(path)
	switch {
	case err != nil:
		return fail(exitFailure, err)
	case !changed:
		fmt.Printf("The hook is already in %s.\n", path)
	case agent == hook.Codex:
		fmt.Printf("The hook is now in %s. Codex runs it only once you trust it: start codex, which will ask.\n", path)
	default:
		fmt.Printf("The hook is now in %s.\n", path)
	}
	fmt.Println("Next, run `relay-ask check` where you start the agent.")
	return 0
}

// ownPath prefers the name on PATH, which outlives an upgrade where it is a link to this version.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath, err := exec.LookPath("relay-ask")
	selfInfo, _ := os.Stat(self)
	onPathInfo, _ := os.Stat(onPath)
	if err == nil && os.SameFile(selfInfo, onPathInfo) {
		self = onPath
	}
	return self, nil
}

func check(agents ...hook.Agent) int {
	program, err := ownPath()
	if err != nil {
		return fail(exitFailure, err)
	}
	directory, err := os.Getwd()
	if err != nil {
		return fail(exitFailure, err)
	}
	checker := install.Checker{Program: program, Directory: directory, Getenv: os.Getenv, ManagedSettings: install.ManagedSettings()}
	labels := map[install.Level]string{install.OK: "ok", install.Warning: "warn", install.Failure: "FAIL"}
	status := 0
	for _, finding := range checker.Check(context.Background(), agents...) {
		fmt.Printf("%-4s  %s\n", labels[finding.Level], asker.Printable(finding.Text))
		if finding.Level == install.OK {
			continue
		}
		for line := range strings.SplitSeq("Fix: "+finding.Fix, "\n") {
			fmt.Printf("      %s\n", asker.Printable(line))
		}
		if finding.Level == install.Failure {
			status = exitFailure
		}
	}
	return status
}
