package plugin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// readSettings returns the plugin's variables from a dotenv file. It parses a line
// at a time so that an error can give a line number: godotenv's own errors quote
// the file, secret and all.
func readSettings(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	settings := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		parsed, err := godotenv.Unmarshal(line)
		if _, nameless := parsed[""]; err != nil || nameless {
			return nil, fmt.Errorf("%s line %d: expected NAME=value in UTF-8, with any quote closed", path, i+1)
		}
		for name, value := range parsed {
			name = strings.ToUpper(name)
			if !slices.Contains([]string{urlVar, sandboxVar, secretVar, secretFileVar}, name) {
				continue
			}
			if !isLiteral(line, value, name == secretVar) {
				return nil, fmt.Errorf(`%s line %d: put the value of %s in single quotes, or a $, # or \ would change it`, path, i+1, name)
			}
			settings[name] = value
		}
	}
	return settings, nil
}

// isLiteral reports whether godotenv read the value as it stands on the line, with
// nothing expanded or unescaped. After an unquoted secret, what looks like a comment
// could as well be the rest of the secret.
func isLiteral(line, value string, secret bool) bool {
	written := strings.TrimSpace(line[strings.IndexAny(line, "=:")+1:])
	if written == value || strings.HasPrefix(written, `"`+value+`"`) || strings.HasPrefix(written, `'`+value+`'`) {
		return true
	}
	rest, found := strings.CutPrefix(written, value)
	return found && !secret && strings.HasPrefix(strings.TrimSpace(rest), "#")
}

func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimPrefix(string(content), "\uFEFF"), err
}
