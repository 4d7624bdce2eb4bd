package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"gaterelay/internal/hostname"
)

// fieldSpec says how a field is written in the file.
type fieldSpec struct {
	key       string
	kind      Kind          // of the questions that have the field
	mistakes  []globMistake // for a field whose syntax does not rule them out
	separator string        // what "*" does not cross
	// canonical gives a pattern the form that an input gives the value, or says
	// why it could never match. It may be nil.
	canonical func(pattern string) (string, error)
}

var fieldSpecs = [fieldCount]fieldSpec{
	fieldAgent:    {key: "agent", mistakes: nameMistakes},
	fieldRun:      {key: "run", mistakes: nameMistakes},
	fieldTool:     {key: "tool", kind: ToolCall, mistakes: identifierMistakes},
	fieldFindings: {key: "findings", kind: ToolCall, mistakes: identifierMistakes},
	fieldHost:     {key: "host", kind: Connection, separator: ".", canonical: hostPattern},
	fieldPort:     {key: "port", kind: Connection, canonical: portPattern},
	fieldProtocol: {key: "protocol", kind: Connection, canonical: protocolPattern},
	fieldMethod:   {key: "method", kind: Connection, canonical: methodPattern},
	fieldPath:     {key: "path", kind: Connection, mistakes: pathMistakes, separator: "/", canonical: pathPattern},
	fieldZone:     {key: "zone", kind: Connection, mistakes: nameMistakes},
}

// compileField checks one pattern of a field, and compiles it.
func compileField(f field, pattern string, approving bool) (compiled globs, err error) {
	spec := fieldSpecs[f]
	if err := checkGlob(pattern, spec.mistakes, approving); err != nil {
		return nil, err
	}
	if spec.canonical != nil {
		pattern, err = spec.canonical(pattern)
		if err != nil {
			return nil, err
		}
	}
	if approving {
		if err := checkNarrow(f, pattern); err != nil {
			return nil, err
		}
	}
	if f != fieldPath || approving {
		g, err := compileGlob(pattern, spec.separator, nil)
		return globs{g}, err
	}
	// The wide readings of a path are in lower case, and some of them are decoded.
	g, err := compileGlob(pattern, spec.separator, strings.ToLower)
	compiled = globs{g}
	if strings.Contains(pattern, "%") {
		if g, err := compileGlob(pattern, spec.separator, func(text string) string { return strings.ToLower(percentDecode(text)) }); err == nil {
			compiled = append(compiled, g)
		}
	}
	return compiled, err
}

// checkNarrow refuses a tool or host pattern too wide to count as naming one.
func checkNarrow(f field, pattern string) error {
	last := strings.LastIndexAny(pattern, wildcards)
	switch {
	case last < 0:
	case f == fieldTool && strings.Trim(pattern, wildcards) == "":
		return errors.New("an approve rule must name a tool, not match every one")
	case f == fieldHost:
		_, domain, _ := strings.Cut(pattern[last:], ".")
		if suffix, icann := publicsuffix.PublicSuffix("x." + domain); domain == "" || icann && len(suffix) >= len(domain) {
			return errors.New("anyone could register a host that matches; in an approve rule, keep wildcards to the left of a domain, as in *.example.com")
		}
	}
	return nil
}

var (
	hostSyntax = regexp.MustCompile(`^[a-z0-9_*?-]+(\.[a-z0-9_*?-]+)*$`)
	// paddedAddress is a glob for IPv4 addresses that has an octal or hexadecimal part.
	paddedAddress = regexp.MustCompile(`^([0-9*?]+\.)*0([0-9][0-9*?]*|x[0-9a-f*?]+)(\.[0-9*?]+)+$|^([0-9*?]+\.){3}0([0-9][0-9*?]*|x[0-9a-f*?]+)$`)
	// addressRange is a block of IPv4 addresses as people write one in prose: 10.0.x.x or 10.0.0.1-20.
	addressRange = regexp.MustCompile(`^[0-9]+(\.([0-9]+|x+))*\.(x+|[0-9]+-[0-9.]+)$`)
	// wildInternationalLabel cannot be turned into punycode, which encodes a label as a whole.
	wildInternationalLabel = regexp.MustCompile(`[*?][^.]*[^[:ascii:]]|[^[:ascii:]][^.]*[*?]`)
	portSyntax             = regexp.MustCompile(`^([1-9][0-9]*)?[*?][0-9*?]*$`)
	methodSyntax           = regexp.MustCompile(`^[A-Za-z_*?-]+$`)
)

func hostPattern(pattern string) (string, error) {
	if wildInternationalLabel.MatchString(pattern) {
		return "", errors.New("a label with letters beyond ASCII can hold no wildcard; write that label whole")
	}
	pattern, _ = hostname.Fold(strings.TrimRight(pattern, ".")) // what cannot be folded is "", which is no host
	_, notHost := hostname.Normal(pattern)
	switch {
	case notHost != nil && !hostSyntax.MatchString(pattern):
		return "", errors.New("write a name such as *.example.com or an address, with no scheme, port or path; for several, write a list")
	case addressRange.MatchString(pattern):
		return "", errors.New("write * for any number in an address, as in 192.0.2.*, or list the addresses")
	case errors.Is(notHost, hostname.ErrAddress) || paddedAddress.MatchString(pattern):
		return "", errors.New("this address is malformed; write four decimal numbers with no leading zeros, as in 192.0.2.7")
	}
	return pattern, nil
}

func portPattern(pattern string) (string, error) {
	if portSyntax.MatchString(pattern) {
		return pattern, nil
	}
	port, err := strconv.ParseUint(pattern, 10, 16)
	if err != nil || port == 0 {
		return "", errors.New("write a number from 1 to 65535, or a glob such as 80??")
	}
	return fmt.Sprint(port), nil
}

func protocolPattern(pattern string) (string, error) {
	pattern = strings.ToLower(pattern)
	if !slices.Contains([]string{"http", "tcp", "*"}, pattern) {
		return "", errors.New("use http, which includes HTTPS, or tcp")
	}
	return pattern, nil
}

func methodPattern(pattern string) (string, error) {
	method := strings.ToUpper(pattern)
	if !methodSyntax.MatchString(pattern) || method == "ANY" || method == "ALL" {
		return "", errors.New("write one method such as GET, or a list such as [GET, HEAD]; for any method, leave the key out")
	}
	return method, nil
}

func pathPattern(pattern string) (string, error) {
	switch {
	case !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "**"):
		return "", errors.New("a path starts with / or **")
	case strings.Contains(pattern, "?"):
		return "", errors.New("wardcell removes the query string, so a path holds no ?")
	}
	return pattern, nil
}
