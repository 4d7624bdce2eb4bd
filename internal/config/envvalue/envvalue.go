// Package envvalue turns the text of an environment variable, or of a secret's file, into
// the value that its author meant, or says why that cannot be known.
//
// Docker's --env-file, systemd and Kubernetes pass on comments and placeholders that a
// shell or a template would have removed. Taken as they stand, those would be a secret
// that anyone can guess, or the name of a new database. No error here quotes a value.
package envvalue

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode"
)

// FileSuffix turns the name of a secret's variable into that of the variable that names its file.
const FileSuffix = "_FILE"

// maxFileSize leaves room for the longest bearer token that a server would accept.
const maxFileSize = 64 << 10

var (
	// comment needs white space or a closing quote beside its mark, so "#approvals" and
	// "pass#word" are values. So is "C# developers", whose mark follows a single letter.
	comment = regexp.MustCompile(`\s(#|;|//\s)|^#(\S*\s|$)|^(;|//)\S*\s|[\w=]{2}#\s|^"[^"]*"#|^'[^']*'#`)
	// filePath has a character that standard base64 lacks, and a slash, which the URL-safe kind lacks.
	filePath = regexp.MustCompile(`^(\./|/run/secrets/|/[\w/]*[._-])[\w./-]*$`)
	// assignment is a whole line of an env file, or two lines run together.
	assignment = regexp.MustCompile(`(^|\s)RELAY_[A-Z_]+=`)
	// strayQuotes came from a word processor, or with the punctuation of source code.
	strayQuotes = regexp.MustCompile(`^[“”‘’„].*[“”‘’]$|^".*"[;,]$|^'.*'[;,]$`)

	// placeholder is strict about what surrounds the shorter forms, since a generated
	// password may hold any of their characters.
	placeholder = regexp.MustCompile(strings.Join([]string{
		`\$\{[A-Za-z_][\w.]{2,}(:?[-?=:][^}]*)?\}|\$\([A-Za-z_][\w.]{2,}( [^)]*)?\)`,             // ${NAME} and $(NAME), anywhere
		`\{\{-?\s*\.?[A-Za-z_]\w{2,}.*\}\}|#\{[A-Za-z_][\w.:]{2,}\}`,                             // Helm, Jinja, Actions; Octopus
		`(^|[\s/:=,])(\$[A-Z_][A-Z\d_]{2,}|%[A-Za-z_]\w{2,}%|<[A-Za-z][\w .-]+>)([\s/\\:@,.]|$)`, // $NAME, %NAME%, <name>
		"^(\\$(env:)?[A-Za-z_]+\\d*|__\\w+__|%\\(\\w+\\)s|`[a-z]+( .*)?`)$",
		`^(\$\{.*\}|\$\(.*\)|\$\[.*\]|\(\([\w./-]+\)\)|<%.*%>|<[a-z]+:[^/].*>|\*{8,})$`,    // a whole expression of some template; a hidden value
		`^(\$\$|\\\$|[{\[@])[A-Z]+(_[A-Z\d]+)+[}\]@]?$|^%[A-Za-z]/[\w./-]+$`,               // $$NAME, {NAME}, @NAME@; systemd's %d/file
		`^(@Microsoft\.KeyVault\(|op://|vault:|arn:aws[\w-]*:(secretsmanager|ssm):|ENC\[)`, // a reference to a secret store
	}, "|"))
)

// Clean drops what an editor or an env file leaves around a value: a byte order mark,
// white space and one pair of quotes. It refuses a placeholder, and a comment unless
// those quotes show that it is part of the value.
func Clean(text string) (string, error) {
	text = strings.TrimRightFunc(strings.TrimPrefix(text, "\ufeff"), unicode.IsSpace)
	value, quoted := unquote(strings.TrimSpace(text))
	if err := CheckExpanded(value); err != nil {
		return "", err
	}
	switch {
	case !quoted && comment.MatchString(text):
		return "", errors.New(`holds a comment, which would become part of the value; move it to a line of its own ` +
			`(if it is no comment, put the value in two pairs of quotes: "'like # this'")`)
	case assignment.MatchString(value):
		return "", errors.New("holds a NAME=value line; give the value alone, and each variable a line of its own")
	case strayQuotes.MatchString(value):
		return "", errors.New("has curly quotes, or punctuation after its quotes; give the value alone")
	}
	return value, nil
}

// CheckExpanded refuses a value that still holds a placeholder.
func CheckExpanded(value string) error {
	if strings.Contains(value, "paste-the-") {
		return errors.New("still holds the placeholder that `relay setup` printed; write your own value in its place")
	}
	if placeholder.MatchString(value) {
		return errors.New("holds a placeholder, such as ${NAME}, that nothing has filled in; write the value itself")
	}
	return nil
}

// CheckNotPath refuses a secret that is the path of a file, which was meant for the _FILE
// variable. A secret in base64 may start with a slash too, but neither names a file nor looks like one.
func CheckNotPath(secret string) error {
	if !strings.HasPrefix(secret, "/") && !strings.HasPrefix(secret, "./") {
		return nil
	}
	if _, err := os.Stat(secret); err == nil || filePath.MatchString(secret) {
		return errors.New("is the path of a file; to read the secret from it, add " + FileSuffix + " to the variable's name")
	}
	return nil
}

// unquote removes a pair of quotes, and a second pair of the other kind inside it. A shell
// and systemd remove the outer pair themselves and Docker does not, so this way one
// spelling works in all three.
func unquote(text string) (value string, quoted bool) {
	for _, quote := range []string{`"`, `'`} {
		if len(text) < 2 || !strings.HasPrefix(text, quote) || !strings.HasSuffix(text, quote) {
			continue
		}
		// In `"value" # not "this"`, the first and last quotes are not a pair.
		if inner := text[1 : len(text)-1]; !strings.Contains(inner, quote+" ") && !strings.Contains(inner, quote+"\t") {
			text, quoted = inner, true
		}
	}
	return text, quoted
}

// Secret returns a secret, given the name of its variable, that variable's cleaned value, and
// the path in its _FILE variable. It is empty if neither is set.
func Secret(name, value, path string) (string, error) {
	switch {
	case path == "":
		if err := CheckNotPath(value); err != nil {
			return "", fmt.Errorf("%s %w", name, err)
		}
		return strings.TrimSpace(value), nil
	case value != "":
		return "", fmt.Errorf("%s and %s are both set; keep one", name, name+FileSuffix)
	}
	secret, err := ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s %w", name+FileSuffix, err)
	}
	return secret, nil
}

// ReadFile returns the cleaned value in the file that a _FILE variable names. Its errors
// leave out the path, in case the secret itself was put in that variable.
func ReadFile(path string) (string, error) {
	content, err := readLimited(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("names a file that cannot be read: %w", failure.Err)
	}
	if len(content) > maxFileSize {
		return "", fmt.Errorf("names a file of over %d KiB; it should hold the value alone", maxFileSize>>10)
	}
	value, err := Clean(string(content))
	switch {
	case err != nil:
		return "", fmt.Errorf("names a file that %w", err)
	case value == "":
		return "", errors.New("names a file that is empty")
	}
	return value, nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}
