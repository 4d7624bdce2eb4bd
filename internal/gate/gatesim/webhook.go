package gatesim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"gaterelay/internal/httpx"
	"gaterelay/relay/schedule"
)

// deliveryBudget is the time that Gate allows for all attempts at one webhook.
const deliveryBudget = 5 * time.Second

// backoff is the rough wait before each attempt after the first.
var backoff = [...]time.Duration{250 * time.Millisecond, 750 * time.Millisecond}

// Delivery is the result of sending one escalation's webhook, retries included.
type Delivery struct {
	Attempts      int
	WebhookStatus int    // of the last answer; 0 if there was none
	WebhookBody   string // the start of that answer
}

// deliver posts a webhook, and retries what Gate retries: no answer, 408, 429 and 5xx.
func (g *Gate) deliver(ctx context.Context, body []byte) (Delivery, error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryBudget)
	defer cancel()
	var d Delivery
	for {
		d.Attempts++
		status, answer, err := g.post(ctx, body)
		cause := fmt.Sprintf("status %d", status)
		if err != nil {
			cause = httpx.Describe(err)
		} else {
			d.WebhookStatus, d.WebhookBody = status, answer
		}
		if status/100 == 2 {
			return d, nil
		}
		transient := err != nil || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status/100 == 5
		if !transient || d.Attempts > len(backoff) || !pause(ctx, backoff[d.Attempts-1]) {
			return d, fmt.Errorf("%w: %s", ErrUndelivered, cause)
		}
	}
}

// pause waits for d, give or take a fifth, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	return schedule.Pause(ctx, d*4/5+rand.N(d*2/5))
}

func (g *Gate) post(ctx context.Context, body []byte) (status int, answer string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.cfg.WebhookURL, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.ContentLength = -1 // chunked, like .NET's JsonContent
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	if g.cfg.HMAC {
		mac := hmac.New(sha256.New, []byte(g.cfg.Secret))
		mac.Write(body)
		req.Header.Set(g.cfg.SecretHeader, "sha256="+hex.EncodeToString(mac.Sum(nil)))
	} else if g.cfg.Secret != "" {
		req.Header.Set(g.cfg.SecretHeader, g.secretValue())
	}
	resp, err := g.cfg.HTTP.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10)) // the status alone decides
	return resp.StatusCode, string(start), nil
}
