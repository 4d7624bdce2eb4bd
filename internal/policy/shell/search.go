package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// runners are the programs, and the options of programs, that run their further arguments
// as a command or a script. No list could be whole: see Possibly.
var runners = func() map[string]bool {
	set := map[string]bool{}
	for _, name := range strings.Fields(`sh bash dash ash zsh ksh fish busybox pwsh powershell cmd
		eval exec command builtin trap env sudo doas su runuser chroot ssh
		nice ionice nohup setsid stdbuf time timeout watch flock xargs parallel -exec -execdir`) {
		set[name] = true
	}
	return set
}()

// afterRunner returns the index of the first word that follows a runner, or the command's length.
func (c command) afterRunner() int {
	if i := slices.IndexFunc(c, func(w word) bool { return runners[w.program] }); i >= 0 {
		return i + 1
	}
	return len(c)
}

// gather returns the simple commands of a script, whose file is nil if it could not be
// parsed. Those of the scripts inside it go to handedOn.
func (s *Script) gather(text string, file *syntax.File, nestingLeft int) (commands []command) {
	if file == nil {
		s.unreadable = true
		return guessCommands(text)
	}
	var inner []string
	syntax.Walk(file, func(node syntax.Node) bool {
		stmt, _ := node.(*syntax.Stmt)
		if stmt == nil {
			return true
		}
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			c := make(command, len(call.Args))
			for i, arg := range call.Args {
				c[i] = readWord(arg)
			}
			commands, inner = append(commands, c), append(inner, c.scripts(stmt.Redirs)...)
		}
		return true
	})
	for _, text := range inner {
		var file *syntax.File
		if nestingLeft > 0 {
			file, _ = parse(text) // gather notes the failure
		}
		found := s.gather(text, file, nestingLeft-1)
		s.handedOn = append(s.handedOn, found...)
	}
	return commands
}

// scripts returns the texts that a command may run as scripts: the arguments after a runner,
// and what it is given as a here-document or a here-string.
func (c command) scripts(redirections []*syntax.Redirect) (texts []string) {
	if !slices.ContainsFunc(c, func(w word) bool { return runners[w.program] }) {
		return nil
	}
	for _, w := range c[c.afterRunner():] {
		if strings.ContainsAny(w.text, " \t\n'\"\\$"+separators) {
			texts = append(texts, w.text)
		}
	}
	for _, r := range redirections {
		if r.Hdoc != nil {
			texts = append(texts, readWord(r.Hdoc).text)
		} else if r.Op == syntax.WordHdoc {
			texts = append(texts, readWord(r.Word).text)
		}
	}
	return texts
}

const separators = ";&|()`\n"

var withoutQuotes = strings.NewReplacer(`'`, "", `"`, "", "\\\n", "", `\`, "")

// guessCommands splits text that cannot be parsed. A shell runs the lines before an error.
func guessCommands(text string) (commands []command) {
	for line := range strings.FieldsFuncSeq(withoutQuotes.Replace(text), func(c rune) bool { return strings.ContainsRune(separators, c) }) {
		var c command
		for field := range strings.FieldsSeq(line) {
			c = append(c, newWord(field, false))
		}
		commands = append(commands, c)
	}
	return commands
}

// Finding is how surely a script runs what a pattern describes.
type Finding int

// The findings, from the least sure.
const (
	NotFound Finding = iota
	// Possibly means that it would, given the right value of a variable, or if a program that
	// is not known to do so runs its arguments, or in the part that could not be parsed.
	Possibly
	Surely
)

// Find looks for a command that has the pattern's words in order, with any others between
// or after them. It returns the surest, which is empty if that is in an unreadable part.
func (s *Script) Find(p *Pattern) (text string, finding Finding) {
	var best command
	if s.unreadable {
		finding = Possibly
	}
	for _, commands := range [][]command{s.commands, s.handedOn} {
		for _, c := range commands {
			switch p.findIn(c) {
			case Surely:
				return c.String(), Surely
			case Possibly:
				best, finding = c, Possibly
			}
		}
	}
	return best.String(), finding
}

func (p *Pattern) findIn(c command) Finding {
	isProgram := func(w word) bool { return p.program.matches(w.program) }
	first := slices.IndexFunc(c, isProgram)
	if first != 0 && len(c) > 0 && c[0].varies && expands.MatchString(c[0].program) { // it could be any program
		return Possibly
	}
	if first < 0 || !p.followsIn(c[first+1:], true) {
		return NotFound
	}
	run := c // the words that are known to be run as a command
	if first > 0 {
		run = c[c.afterRunner():]
	}
	if i := slices.IndexFunc(run, isProgram); i >= 0 && p.followsIn(run[i+1:], false) {
		return Surely
	}
	return Possibly
}

// followsIn reports whether the pattern's arguments are among the words, in order. If
// guessing, a word that varies may turn out to be all of them.
func (p *Pattern) followsIn(words []word, guessing bool) bool {
	wanted := p.rest
	for i := 0; i < len(words) && len(wanted) > 0; i++ {
		switch {
		case wanted[0].matches(words[i].text):
			wanted = wanted[1:]
		case guessing && words[i].varies:
			return true
		}
	}
	return len(wanted) == 0
}
