package api

import (
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
)

func historyOf(timeline stacks.Timeline) client.History {
	return client.History{
		Stack:    stackOf(timeline.Status.Stack),
		Lock:     lockOf(timeline.Held),
		Versions: versionsOf(timeline.Versions, timeline.Status.Pins),
		Refused:  versionsOf(timeline.Refused, nil),
	}
}

func stackOf(stack catalog.Stack) client.Stack {
	return client.Stack{ID: stack.ID.String(), Name: stack.Name.String(), Tool: string(stack.Tool), Version: stack.Head.Number, Pins: stack.Pins}
}

func lockOf(lock *stacks.Held) *client.Lock {
	if lock == nil {
		return nil
	}
	return &client.Lock{
		ID: lock.ID, Operation: lock.Operation, Who: lock.Who, User: lock.User, Address: lock.Address, TakenAt: lock.TakenAt, HeartbeatAt: lock.HeartbeatAt,
	}
}

func versionsOf(versions []history.Version, pins []int) []client.Version {
	converted := make([]client.Version, len(versions))
	for i, v := range versions {
		converted[i] = client.Version{
			ID: v.ID.String(), Number: v.Number, Kind: string(v.Kind), Result: string(v.Result), Author: v.Author,
			StartedAt: v.StartedAt, EndedAt: v.EndedAt, Resources: v.State.Resources, Size: v.State.Size,
			Flags: v.AllFlags(), Problem: v.State.Problem,
			Message: v.Program.Message, Commit: v.Program.Environment["git.head"], Changes: v.Changes,
		}
		if slices.Contains(pins, v.Number) {
			converted[i].Flags = append(converted[i].Flags, "pinned")
		}
		if v.Damage != nil {
			converted[i].Flags, converted[i].Problem = append(converted[i].Flags, "damaged"), fault.Message(v.Damage)
		}
		if t := v.Terraform; t != nil {
			converted[i].Terraform = &client.TerraformWrite{
				Serial: t.Serial, Lineage: t.Lineage, Program: t.Program, Encrypted: t.Encrypted,
				LockID: t.LockID, Operation: t.Operation, Who: t.Who,
			}
		}
	}
	return converted
}
