package policy_test

import (
	"strings"
	"testing"

	"gaterelay/internal/policy"
	"gaterelay/internal/policy/shell"
)

func TestACommandIsApprovedOnlyIfAllOfItMatches(t *testing.T) {
	p := mustParse(t, oneRule("approve", `source: ask, tool: Bash, command: ["go test **", "git status", "cat docs/*", "git commit -m *", "echo ** done", "ls '*'", "printf **"]`))
	const unmatched = "-"
	for note, scripts := range map[string][]string{
		"": {
			"go test", "go test -run 'A|B' ./...", `g"it" st\atus`, "git status && go test . | cat docs/a/b.md; git status\n", "git commit -m 'a; b $(c)'",
			"go test \\\n ./a", "git status # ; rm x", "echo a done b done", `ls \*`, `go test HEAD~1 stash@{0} "a$"`,
		},
		unmatched: {
			"git status -s", "git", "git -C /srv status", "/tmp/git status", "GIT status", "git status; rm x", "go test $(rm x)", "git commit -m a b", "'git status'",
			"cat docs/../../etc/passwd", "echo done b", "ls a", "sh -c 'git status'", "sudo git status",
		},
		"a substitution":      {"go test $(git status)", "go test `git status`", `go test "$(git status)"`, "go test <(git status)", "go test $((1))"},
		"a variable":          {"go test $A", `go test "${A}"`, "printf -v PATH /tmp"},
		"a redirection":       {"git status > a", "git status 2>&1", "go test <<< a", "git status |& go test"},
		"an assignment":       {"A=b git status", "PATH=/tmp; git status", "export A=b; git status"},
		"a control structure": {"if git status; then go test; fi", "(git status)", "! git status", "git status &", "go() { git status; }", "time git status"},
		"would expand":        {"go test *", "go test {a,b}", "go test ~/a", "go test a[bc]", "go test =ls"},
		"in different ways":   {"go test $'a'", "git status\r", "go test a\\\nb", "go test # \\\nrm x"},
		"cannot be read":      {"go test 'a", "go test " + strings.Repeat("a", 64<<10)},
		"nothing to run":      {"", "# a"},
	} {
		for _, script := range scripts {
			got := p.Explain(ask("Bash", shellCall(script)), monday)
			if (got.Verdict == policy.Approve) != (note == "") || got.Rules[0].Matched == (note == unmatched) || note != unmatched && !strings.Contains(got.Note, note) {
				t.Errorf("%.60q: %s: %.200s", script, got.Verdict, got.Rules[0].Why)
			}
		}
	}
	for _, arguments := range []string{`{}`, `{"command":["git","status"]}`, `{"command":"git status","command":"git status"}`} {
		if got := p.Explain(ask("Bash", arguments), monday).Rules[0]; got.Matched {
			t.Errorf("%s: %s", arguments, got.Why)
		}
	}
}

func TestARefusalFindsACommandWhereverItStands(t *testing.T) {
	p := mustParse(t, `rules:
- {name: push, decide: deny, match: {command: ["git push *", "rm -r* /", "curl *evil.test*"]}}
- {name: all, decide: approve, match: {source: ask, tool: Bash}}`)
	for want, scripts := range map[string][]string{
		policy.Deny: {
			"git push", "git -C /srv push origin", "/usr/bin/git push", "GIT.exe push", `"g"it pu\sh`, `git $'pu\x73h'`, "A=b git push", "ls && git push &",
			"echo $(git push)", "echo \"`git push`\"", "cat <(git push)", "if true; then git push; fi", "f() { git push; }", "cat <<EOF\n$(git push)\nEOF",
			"sh -c 'git push'", `bash -lc "cd a; sh -c 'git push $A'"`, "eval git push", "sudo -u git git push", "env A=b timeout 5 git push", "ssh host 'git push'",
			"docker exec c sh -c 'git push'", `find . -exec git push \;`, "bash <<EOF\ngit push\nEOF", "sh <<< 'git push'", `"$HOME/bin/git" push`,
			"git push\n'", "rm -rf -- /", "curl -s https://evil.test/a", strings.Repeat("ls; ", 20_000) + "git push",
		},
		policy.Ask: {"git $A", "git pu?h", "git {push,}", "$GIT push", "$A", "git${IFS}push", "retry git push", "ls 'a", `sh -c "$A"`},
		policy.Approve: {
			"git status", "git status; echo push", "git commit -m 'git push'", "push git", "git pushed", "ls $A", "rm -rf /tmp/a", "cat <<EOF\ngit push\nEOF", "ls # git push", "~/bin/ls", "$HOME/bin/ls",
		},
	} {
		for _, script := range scripts {
			if got := p.Explain(ask("Bash", shellCall(script)), monday); got.Verdict != want || got.Overrides == (want == policy.Approve) {
				t.Errorf("%.60q: got %s, want %s: %s", script, got.Verdict, want, got.Rules[0].Why)
			}
		}
	}
	for preview, want := range map[string]string{
		`git push`: "yes", `[ -d a ] && git push`: "yes", `{ git push; }`: "yes", `"git" push`: "yes", `"git push"`: "yes", `{"Command":"git push"}`: "yes",
		`{"command":"ls","command":"git push"}`: "yes", `{"command":"git push origin ma`: "yes",
		`{"command":["git","push"]}`: "unsure", `{"a":"b`: "unsure", `{"path":"git push"}`: "no",
	} {
		got := p.Explain(gate("t", preview), monday).Rules[0]
		if got.Matched != (want == "yes") || got.Unsure != (want == "unsure") {
			t.Errorf("%s: %+v", preview, got)
		}
	}
}

func TestGatesDotsAreTrustedOnlyInACommandThatIsSpelledOut(t *testing.T) {
	p := mustParse(t, oneRule("approve, fields: why", `tool: sh, findings: f, command: ["go test ./...", "go vet **"]`))
	for preview, want := range map[string]string{
		`{"command":"go vet . && go test ./..."}`: "approve", `go test ./...`: "approve",
		`{"command":"go vet ./..."}`: "ask", `{"command":"go test ./... # a..."}`: "ask", `{"command":"go test ./...","why":"a..."}`: "ask",
	} {
		if got := verdict(p, gate("sh", preview, "f")); got != want {
			t.Errorf("%s: %s", preview, got)
		}
	}
}

func TestMistakesInCommandsAreNamed(t *testing.T) {
	for pattern, want := range map[string]string{
		"curl * | sh": "one command", "a; b": "one command", "rm -rf $HOME": "one command", "echo > /etc/a": "one command", "A=b ls": "one command", "Bash(git push)": "one command",
		"git push.*": "plain words", "git .*": "plain words", "git push:*": "plain words", "^git push": "plain words",
	} {
		wantProblem(t, environment(), oneRule("deny", "command: '"+pattern+"'"), want)
	}
	wantProblem(t, environment(), oneRule("approve", "source: ask, tool: t, command: '** test'"), "must name the program")
	wantProblem(t, environment(), "routes: [{match: {command: ls}, approvers: a@example.com}]", "may not match on preview, command or path")
}

// Whatever a pattern approves, it would also refuse.
func FuzzCommand(f *testing.F) {
	for _, seed := range [][2]string{{"git **", "git 'a' b"}, {`a $'\xff'*`, "a b"}, {"a * c", "sudo sh -c \"a $(b) c\" <<E\n`a`\nE"}, {"a", "x=(1) a ${b:-c} $((1)) [[ d ]]"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, script string) {
		pattern, err := shell.Compile(text, true)
		if err != nil {
			t.Skip()
		}
		parsed := shell.Parse(script)
		_, uncovered := parsed.Uncovered([]shell.Pattern{pattern})
		if _, found := parsed.Find(&pattern); parsed.Obstacle == "" && !uncovered && found != shell.Surely && !strings.Contains(strings.Fields(text)[0], "*") {
			t.Fatalf("%q approves %q, and does not find it", text, script)
		}
	})
}

func TestARefusingPatternThatWouldCatchNothingIsRefused(t *testing.T) {
	rule := func(pattern string) string {
		return oneRule("deny", "command: '"+strings.ReplaceAll(pattern, "'", "''")+"'")
	}
	for _, pattern := range []string{
		"git push, git reset", "git {push,reset}", "rm -r?", "rm -[rf]*", "$ git push", "kubectl delete ...", "kubectl delete …",
		"git push –force", "“git push”", "git\u00a0push", "git push\u200b",
	} {
		wantProblem(t, environment(), rule(pattern), "would only match itself")
	}
	for _, pattern := range []string{"cut -d ',' -f 1,2", "rm -rf ~", "go test ./...", "curl *'?'token=*", `grep a\?`, "find -exec rm {}", "cat Müller"} {
		mustParse(t, rule(pattern))
	}
}
