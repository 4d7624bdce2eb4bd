package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"gaterelay/internal/approval"
	"gaterelay/internal/config/envvalue"
	"gaterelay/internal/httpx"
	"gaterelay/internal/policy"
	"gaterelay/internal/seal"
	"gaterelay/internal/store"
	"gaterelay/internal/wording"
)

const minSecretLength = 16

func parseText(value string) (string, error) {
	hidden := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }
	if strings.ContainsFunc(value, hidden) || !utf8.ValidString(value) {
		return "", errors.New("must be one line of UTF-8 text, with no invisible character")
	}
	return value, nil
}

func parseList(value string) ([]string, error) {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items, nil
}

func parseBool(value string) (bool, error) {
	b, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}

// either parses a choice between two words, as false for the first and true for the second.
func either(first, second string) func(string) (bool, error) {
	return func(value string) (bool, error) {
		if !strings.EqualFold(value, first) && !strings.EqualFold(value, second) {
			return false, fmt.Errorf("must be %s or %s", first, second)
		}
		return strings.EqualFold(value, second), nil
	}
}

func parseLogLevel(value string) (slog.Level, error) {
	for _, level := range []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError} {
		if strings.EqualFold(value, level.String()) {
			return level, nil
		}
	}
	return 0, errors.New("must be debug, info, warn or error")
}

func parseCount(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, errors.New("must be a whole number, 1 or more")
	}
	return n, nil
}

func parseRate(value string) (float64, error) {
	const slowest, fastest = 0.01, 1e9
	rate, err := strconv.ParseFloat(value, 64)
	if inRange := rate >= slowest && rate <= fastest; err != nil || !inRange {
		return 0, errors.New("must be a number of posts a second, such as 1 or 0.5")
	}
	return rate, nil
}

func parseDuration(value string) (time.Duration, error) {
	d, err := wording.ParseDuration(value)
	if err != nil {
		return 0, errors.New("must be a length of time such as 90m, 24h or 30d")
	}
	return d, nil
}

func parseRetention(value string) (time.Duration, error) {
	if strings.EqualFold(value, "never") {
		return 0, nil
	}
	return parseDuration(value)
}

func parsePath(value string) (string, error) {
	switch {
	case strings.HasPrefix(value, "~/"):
		return "", errors.New("starts with ~, which only a shell expands; write the whole path")
	case strings.HasPrefix(value, "#"):
		return "", errors.New("holds a comment in place of a path; move it to a line of its own")
	case strings.Trim(value, `"'`) != value:
		return "", errors.New("has a quote without its pair")
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("must be one line")
	}
	return value, nil
}

// connectionString matches the ways in which other programs name a database: keywords as
// in .NET and libpq, a scheme or a host before a colon, options after a question mark,
// and a login before an @.
// A single letter before a colon is a Windows drive.
var connectionString = regexp.MustCompile(`(^|[;\s])[A-Za-z][\w ]*=|^[\w.+@-]{2,}:|^[:\[{]|://|\?\w+=|(?i:password|pwd)=|^([^./]|//).*(:[^\\/]*@|@.*:\d)`)

func parseDatabase(value string) (string, error) {
	switch {
	case store.IsPostgres(value):
		return parseText(value)
	case connectionString.MatchString(value):
		return "", errors.New("is a connection string of a kind that the relay does not read; " +
			"give postgres://USER:PASSWORD@HOST/DATABASE, or the path of a SQLite file such as ./relay.db")
	}
	return parsePath(value)
}

func parseAddress(value string) (string, error) {
	_, port, err := net.SplitHostPort(value)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	// With no port, as a template leaves it when its variable is empty, any free one would be taken.
	if err != nil || port == "" {
		return "", errors.New("must be host:port, such as 127.0.0.1:8080 or :8080")
	}
	return value, nil
}

func parseURL(value string) (string, error) {
	u, err := url.Parse(value)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(value, "?#<> ") {
		return "", errors.New("must be a URL such as https://relay.example.com, without a query or a password")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func parseSecureURL(value string) (string, error) {
	base, err := parseURL(value)
	if err != nil {
		return "", err
	}
	if u, _ := url.Parse(base); u.Scheme != "https" && !httpx.IsLoopback(u.Hostname()) {
		return "", errors.New("must be https, unless it is on loopback")
	}
	return base, nil
}

func parseIssuer(value string) (string, error) {
	_, err := parseSecureURL(value)
	return value, err
}

func parseHeader(value string) (string, error) {
	if !httpguts.ValidHeaderFieldName(value) || strings.HasPrefix(value, "#") {
		return "", errors.New("must be the name of a header, such as X-Example")
	}
	return value, nil
}

func parseToken(value string) (string, error) {
	if err := envvalue.CheckNotPath(value); err != nil {
		return "", err
	}
	return parseText(value)
}

func parseSharedSecret(value string) (string, error) {
	if utf8.RuneCountInString(value) < minSecretLength {
		return "", tooShort(minSecretLength)
	}
	return parseToken(value)
}

func parseSealKey(value string) (string, error) {
	if len(value) < seal.MinKeyLength {
		return "", tooShort(seal.MinKeyLength)
	}
	return parseSharedSecret(value)
}

func tooShort(minLength int) error {
	return fmt.Errorf("needs at least %d characters; make one with: openssl rand -hex 32", minLength)
}

// ApproverList names people and groups, or says that holding the link is enough.
type ApproverList struct {
	Names          []string
	AnyoneWithLink bool
}

func parseApprovers(value string) (ApproverList, error) {
	entries, _ := parseList(value)
	names, err := policy.ParseApprovers(entries)
	return ApproverList{Names: names, AnyoneWithLink: len(entries) > 0 && len(names) == 0}, err
}

// words splits a value at commas and white space.
func words(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

// scopeSyntax is from RFC 6749, 3.3, less the quote that a shell would have removed.
var scopeSyntax = regexp.MustCompile(`^[!#-&(-\[\]-~]*$`)

func parseScopes(value string) ([]string, error) {
	scopes := words(value)
	if !scopeSyntax.MatchString(strings.Join(scopes, "")) {
		return nil, errors.New("must be scopes separated by spaces or commas, such as openid,email,groups")
	}
	return scopes, nil
}

// mentions parses whom to ping, separated by commas or spaces, and drops repeats.
func mentions(parseOne func(string) (string, error)) func(string) ([]string, error) {
	return func(value string) ([]string, error) {
		var ids []string
		for _, name := range words(value) {
			id, err := parseOne(name)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		if len(ids) > approval.MaxMentions {
			return nil, fmt.Errorf("may name at most %d; use a group or a role", approval.MaxMentions)
		}
		return ids, nil
	}
}
