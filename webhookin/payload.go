package webhookin

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

const (
	maxIDLength = 128
	// maxLinkLength leaves room for the rest of a card in a Discord message.
	maxLinkLength = 1000
)

// decoding takes keys in either letter case, and the half of a surrogate pair that
// .NET leaves where it cuts text. This decoder is the upstream of encoding/json/v2,
// which unlike encoding/json refuses a repeated key.
var decoding = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))

// payload is Gate's webhook. Unknown keys are skipped, and null reads as empty.
type payload struct {
	ApprovalID string `json:"approvalId"`
	ToolName   string `json:"toolName"`
	AgentID    string `json:"agentId"`
	RunID      string `json:"runId"`
	ExpiresAt  string `json:"expiresAt"`
	Findings   []struct {
		RuleID string   `json:"ruleId"`
		Action enumName `json:"action"`
		Detail string   `json:"detail"`
	} `json:"findings"`
	RedactedPreview string   `json:"redactedPreview"`
	ReviewURL       string   `json:"reviewUrl"`
	DecisionURL     string   `json:"decisionUrl"`
	DecisionMethod  string   `json:"decisionMethod"`
	Token           string   `json:"token"`
	Outcomes        []string `json:"outcomes"`
}

// enumName is a .NET enum, which arrives as its name or as its number. Gate does
// not publish the numbers, so one is kept as it is.
type enumName string

func (e *enumName) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '0' {
		return json.UnmarshalDecode(decoder, (*string)(e))
	}
	number, err := decoder.ReadValue()
	*e = enumName(number)
	return err
}

// Decode reads the body of a webhook. Its errors name the field at fault, and
// never quote the body.
func Decode(body []byte) (relay.Submission, error) {
	var p payload
	if err := p.unmarshal(body); err != nil {
		return relay.Submission{}, err
	}
	if err := p.check(); err != nil {
		return relay.Submission{}, err
	}
	expiresAt, err := time.Parse(time.RFC3339, p.ExpiresAt)
	if err != nil {
		return relay.Submission{}, errors.New("expiresAt must be a time with its UTC offset, like 2030-08-01T14:22:31.0000000+00:00")
	}

	question := p.call()
	question.ID, question.Outcomes, question.ExpiresAt = p.ApprovalID, p.outcomes(), expiresAt.UTC()
	return relay.Submission{
		Question: question,
		Secrets:  approval.Secrets{ReviewURL: p.ReviewURL, DecisionURL: p.DecisionURL, Token: p.Token},
	}, nil
}

// DecodeCall reads only what a policy sees of a payload, in order to try a policy on one
// that a person wrote. It needs nothing but toolName, and offers every outcome unless the
// payload lists some.
func DecodeCall(body []byte) (approval.Question, error) {
	var p payload
	if err := p.unmarshal(body); err != nil {
		return approval.Question{}, err
	}
	if p.ToolName == "" {
		return approval.Question{}, errors.New("the payload lacks toolName")
	}
	question := p.call()
	question.Outcomes = slices.Clone(gateOutcomes)
	if p.Outcomes != nil {
		question.Outcomes = p.listedOutcomes()
	}
	return question, nil
}

func (p *payload) unmarshal(body []byte) error {
	if !utf8.Valid(body) {
		return errors.New("the body is not UTF-8 text")
	}
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), p, decoding); err != nil {
		return describeJSON(err)
	}
	return nil
}

// call returns the part of the question that says what the agent wants to do.
func (p *payload) call() approval.Question {
	q := approval.Question{Source: approval.SourceGate, Agent: p.AgentID, Run: p.RunID, Tool: p.ToolName, Preview: p.RedactedPreview}
	for _, f := range p.Findings {
		q.Findings = append(q.Findings, approval.Finding{RuleID: f.RuleID, Action: string(f.Action), Detail: f.Detail})
	}
	return q
}

func (p *payload) check() error {
	var missing []string
	for _, field := range [...]struct{ name, value string }{
		{"approvalId", p.ApprovalID}, {"toolName", p.ToolName}, {"expiresAt", p.ExpiresAt}, {"reviewUrl", p.ReviewURL},
	} {
		if field.value == "" {
			missing = append(missing, field.name)
		}
	}
	invisible := func(c rune) bool { return c <= ' ' || c > '~' }
	switch {
	case missing != nil:
		return errors.New("the payload lacks " + strings.Join(missing, ", "))
	case len(p.ApprovalID) > maxIDLength || strings.ContainsFunc(p.ApprovalID, invisible) || strings.Trim(p.ApprovalID, ".") == "":
		return fmt.Errorf("approvalId must be up to %d visible ASCII characters, and not just dots", maxIDLength)
	case len(p.ReviewURL) > maxLinkLength || len(p.DecisionURL) > maxLinkLength || len(p.Token) > maxLinkLength:
		return fmt.Errorf("reviewUrl, decisionUrl and token may each have up to %d bytes", maxLinkLength)
	}
	return nil
}

// outcomes lists the decisions that the relay could post for this request. There are
// none unless the payload gives a decisionUrl and a token for a POST.
func (p *payload) outcomes() []approval.Outcome {
	if p.DecisionURL == "" || p.Token == "" || p.DecisionMethod != "" && !strings.EqualFold(p.DecisionMethod, "POST") {
		return nil
	}
	return p.listedOutcomes()
}

// gateOutcomes are all that Gate can be told.
var gateOutcomes = []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun}

// listedOutcomes returns those of Gate's outcomes that the payload names.
func (p *payload) listedOutcomes() []approval.Outcome {
	return slices.DeleteFunc(slices.Clone(gateOutcomes), func(o approval.Outcome) bool {
		return !slices.ContainsFunc(p.Outcomes, func(name string) bool { return strings.EqualFold(name, string(o)) })
	})
}

// describeJSON rewords a decoder's error, whose own text may quote the body and so the token.
func describeJSON(err error) error {
	var (
		syntax *jsontext.SyntacticError
		kind   *json.SemanticError
	)
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName) && errors.As(err, &syntax):
		return fmt.Errorf("the body repeats a key at byte %d, so it could be read in two ways", syntax.ByteOffset)
	case errors.As(err, &syntax):
		return fmt.Errorf("the body is not JSON in UTF-8: it goes wrong at byte %d", syntax.ByteOffset)
	case errors.As(err, &kind) && kind.JSONPointer != "":
		want := map[reflect.Kind]string{reflect.String: "a string", reflect.Slice: "an array", reflect.Struct: "an object"}
		return fmt.Errorf("%s must be %s", kind.JSONPointer[1:], want[kind.GoType.Kind()])
	}
	return errors.New("the body must be one JSON object")
}
