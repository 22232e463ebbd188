package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/record"
)

const (
	registryPartition = install.RegistryPrefix + "services"
	// headEntry sorts first, so that a Query reads the version before the entries that it stands for.
	headEntry    = "head"
	networkEntry = "network#"
	removedEntry = "removed"
	serviceEntry = "service#"

	// terraform/service and terraform/network write these keys. No service's name has a #.
	submissionEntry         = "config"
	networkSubmissionPrefix = install.ConfigPrefix + "#network#"
)

// registryHead is the item whose version every change of the registry raises.
type registryHead struct {
	Services int `json:"services"`
}

// registeredService is a service's entry in the registry.
type registeredService struct {
	Config       json.RawMessage     `json:"config"`
	Registration config.Registration `json:"registration"`
}

// RegistryVersion implements registry.Reader.
func (t *Table) RegistryVersion(ctx context.Context) (int64, error) {
	_, version, err := load[registryHead](ctx, t, registryPartition, headEntry)
	return version, err
}

// CountRegistered returns how many services are registered.
func (t *Table) CountRegistered(ctx context.Context) (int, error) {
	head, _, err := load[registryHead](ctx, t, registryPartition, headEntry)
	return head.Services, err
}

// LoadRegistry implements registry.Reader. An entry that can't be read must not break the other services.
func (t *Table) LoadRegistry(ctx context.Context) (config.Registry, error) {
	r := config.Registry{Services: map[string]config.Service{}, Networks: map[string]*config.Network{}}
	items, err := t.queryItems(ctx, registryPartition)
	for _, stored := range items {
		if err := addEntry(&r, stored); err != nil {
			r.Unreadable = append(r.Unreadable, err)
		}
	}
	return r, err
}

func addEntry(r *config.Registry, stored item) error {
	entry := textOf(stored, record.SortKey)
	if entry == removedEntry {
		removed, _, err := decode[[]string](stored)
		r.Removed = removed
		return err
	}
	if name, ok := strings.CutPrefix(entry, networkEntry); ok {
		network, _, err := decode[*config.Network](stored)
		if err == nil {
			r.Networks[name] = network
		}
		return err
	}
	name, ok := strings.CutPrefix(entry, serviceEntry)
	if !ok {
		r.Version = max(r.Version, numberOf(stored, "version"))
		return nil
	}
	registered, _, err := decode[registeredService](stored)
	if err != nil {
		return err
	}
	service, decoder := config.Service{Name: name, Registration: &registered.Registration}, json.NewDecoder(bytes.NewReader(registered.Config))
	// A key that a newer cutover accepted may be a safeguard, and must not be dropped silently.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&service); err != nil {
		return fmt.Errorf("decode the registered config of %s: %w", name, err)
	}
	r.Services[name] = service
	return nil
}

// ChangeRegistry implements registry.Store.
func (t *Table) ChangeRegistry(ctx context.Context, change registry.Change) error {
	head, err := putAfter(t, change.Version-1, document{Partition: registryPartition, Entry: headEntry}, registryHead{change.Count})
	if err != nil {
		return err
	}
	writes := []types.TransactWriteItem{{Put: head}}
	for name, service := range change.Services {
		var entry *registeredService
		if service != nil {
			keys, _ := json.Marshal(service) // A service always marshals.
			entry = &registeredService{keys, *service.Registration}
		}
		if writes, err = appendEntry(t, writes, serviceEntry+name, entry); err != nil {
			return err
		}
	}
	for name, network := range change.Networks {
		if writes, err = appendEntry(t, writes, networkEntry+name, network); err != nil {
			return err
		}
	}
	if change.Removed != nil {
		if writes, err = appendEntry(t, writes, removedEntry, &change.Removed); err != nil {
			return err
		}
	}
	for _, state := range change.States {
		more, err := t.stateWrites(state.Service, state.Version, state.Decision)
		if err != nil {
			return err
		}
		writes = append(writes, more...)
	}
	_, err = t.api.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes})
	return awsapi.Wrap(err, "write the registry to table %s", *t.name)
}

// appendEntry adds the write of one of the registry's entries, or its deletion if the body is nil.
func appendEntry[T any](t *Table, writes []types.TransactWriteItem, entry string, body *T) ([]types.TransactWriteItem, error) {
	if body == nil {
		return append(writes, types.TransactWriteItem{Delete: &types.Delete{TableName: t.name, Key: key(registryPartition, entry)}}), nil
	}
	stored, err := encode(document{Partition: registryPartition, Entry: entry}, body)
	return append(writes, types.TransactWriteItem{Put: &types.Put{TableName: t.name, Item: stored}}), err
}

// Submission implements registry.Store.
func (t *Table) Submission(ctx context.Context, service string) (*registry.Submission, error) {
	return t.submission(ctx, install.ConfigPrefix+service)
}

// NetworkSubmission implements registry.Store.
func (t *Table) NetworkSubmission(ctx context.Context, network string) (*registry.Submission, error) {
	return t.submission(ctx, networkSubmissionPrefix+network)
}

func (t *Table) submission(ctx context.Context, partition string) (*registry.Submission, error) {
	stored, err := t.get(ctx, partition, submissionEntry)
	if err != nil || stored == nil {
		return nil, err
	}
	submission, err := decodeSubmission(stored)
	return &submission, err
}

// Submissions implements registry.Store.
func (t *Table) Submissions(ctx context.Context, services []config.Service) (map[string]registry.Submission, error) {
	items, err := t.getEach(ctx, install.ConfigPrefix, services, submissionEntry)
	all := map[string]registry.Submission{}
	for service, stored := range items {
		if submission, err := decodeSubmission(stored); err == nil {
			all[service] = submission
		}
	}
	return all, err
}

func decodeSubmission(stored item) (registry.Submission, error) {
	submission, _, err := decode[registry.Submission](stored)
	sum := sha256.Sum256([]byte(textOf(stored, "body")))
	submission.Digest = hex.EncodeToString(sum[:12])
	return submission, err
}
