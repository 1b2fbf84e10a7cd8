package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A Reply is what Prometheus gives for one query.
type Reply struct {
	Series []Series
	// Warnings are whole sentences.
	Warnings []string
}

// A Series is the samples of one set of labels.
type Series struct {
	Labels  map[string]string `json:"metric"`
	Samples Samples           `json:"values"`
}

// A Sample is a value at a time in milliseconds.
type Sample struct {
	At    int64
	Value float64
}

// Samples are in the order of their times.
type Samples []Sample

// UnmarshalJSON reads Prometheus' list of pairs such as [1767225600.5, "3"]. A reply may have millions of them.
func (s *Samples) UnmarshalJSON(list []byte) error {
	if string(list) == "null" {
		return nil
	}
	isPunctuation := func(r rune) bool { return r <= ' ' || strings.ContainsRune(`[],"`, r) }
	*s = make(Samples, 0, bytes.Count(list, []byte("[")))
	isTime := true
	for field := range bytes.FieldsFuncSeq(list, isPunctuation) {
		number, err := strconv.ParseFloat(string(field), 64)
		if err != nil {
			return err
		}
		if isTime {
			*s = append(*s, Sample{At: int64(math.Round(number * 1000))})
		} else {
			(*s)[len(*s)-1].Value = number
		}
		isTime = !isTime
	}
	return nil
}

// replyJSON is Prometheus' reply, or the API server's refusal to pass the query on.
type replyJSON struct {
	Status, Error, Message string
	// Thanos and Mimir report a partial reply in Warnings, and VictoriaMetrics does so in IsPartial.
	Warnings  []string
	IsPartial bool
	Data      struct{ Result []Series }
}

var errCutOff = fmt.Errorf("%w: the reply is partial, since it breaks off before its end", errTooLarge)

func (p *Prometheus) readReply(response *http.Response, body []byte) (Reply, error) {
	var parsed replyJSON
	err := json.NewDecoder(bytes.NewReader(body)).Decode(&parsed)
	message := cmp.Or(parsed.Error, parsed.Message)
	switch {
	case message != "":
		return Reply{}, errors.New(p.sanitize(message))
	case response.StatusCode != http.StatusOK:
		return Reply{}, errors.New(p.sanitize(describeFailure(response.Status, body)))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Reply{}, errCutOff
	case err != nil, parsed.Status != "success":
		return Reply{}, errors.New("the answer is not Prometheus'; a login page, perhaps")
	}

	reply := Reply{Series: parsed.Data.Result}
	if parsed.IsPartial {
		reply.Warnings = append(reply.Warnings, "Prometheus gave a partial reply, so some data is missing.")
	}
	for _, warning := range parsed.Warnings {
		const mostWarnings = 3
		if len(p.warnings) < mostWarnings && !slices.Contains(p.warnings, warning) {
			p.warnings = append(p.warnings, warning)
			reply.Warnings = append(reply.Warnings,
				"Prometheus warns, so its reply may be partial: "+p.sanitize(warning))
		}
	}
	return reply, nil
}

// describeFailure returns the status and the body. It leaves out a body that is HTML.
func describeFailure(status string, body []byte) string {
	text := strings.TrimSpace(string(body))
	if text == "" || strings.HasPrefix(text, "<") {
		return status
	}
	return status + ": " + text
}

// sanitize turns a message from the server into one short line, and masks any secret that it echoes.
func (p *Prometheus) sanitize(message string) string {
	for _, secret := range p.secrets {
		if len(secret) >= 4 && secret != "Bearer" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(message), " "))
}
