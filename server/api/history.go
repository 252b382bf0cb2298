package api

import (
	"math"
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) versions(x *web.Exchange) error {
	skip, err := x.QueryNumber("skip")
	if err != nil {
		return err
	}
	limit, err := pageSize(x, math.MaxInt32)
	if err != nil {
		return err
	}
	timeline, err := a.Inspect.Timeline(x.Context(), x.Caller, lookup.Either(x.StackName()), skip, limit)
	if err != nil {
		return err
	}
	return web.Reply(x, historyOf(timeline))
}

func historyOf(timeline inspect.Timeline) client.History {
	versions := convert(timeline.Versions, versionOf)
	for i, v := range timeline.Versions {
		if slices.Contains(timeline.Stack.Pins, v.Number) {
			versions[i].Flags = append(versions[i].Flags, "pinned")
		}
		versions[i].ResourceChange = timeline.Growth(i)
	}
	return client.History{
		Stack:    stackOf(timeline.Stack),
		Versions: versions,
		Refused:  convert(timeline.Refused, versionOf),
		More:     timeline.Before != nil,
	}
}

func versionOf(v history.Version) client.Version {
	version := client.Version{
		ID:        v.ID.String(),
		Number:    v.Number,
		Kind:      string(v.Kind),
		Result:    string(v.Result),
		Author:    v.Author,
		StartedAt: v.StartedAt,
		EndedAt:   v.EndedAt,
		Resources: v.State.Resources,
		Size:      v.State.Size,
		Flags:     v.AllFlags(),
		Problem:   v.State.Problem,
		Message:   v.Program.Message,
		Commit:    v.Program.Environment[history.CommitKey],
		Changes:   v.Changes,
	}
	if v.Damage != nil {
		version.Flags = append(version.Flags, "damaged")
		version.Problem = fault.Message(v.Damage)
	}
	if trip := v.Trip; trip != nil {
		version.Guard = &client.Trip{
			Dropped: trip.Dropped, Of: trip.Of, Pinned: trip.Pinned, From: trip.Sign.From, To: trip.Sign.To,
		}
	}
	if write := v.Terraform; write != nil {
		version.Terraform = &client.TerraformWrite{
			Serial:    write.Serial,
			Lineage:   write.Lineage,
			Program:   write.Program,
			Encrypted: write.Encrypted,
			LockID:    write.LockID,
			Operation: write.Operation,
			Who:       write.Who,
		}
	}
	return version
}
