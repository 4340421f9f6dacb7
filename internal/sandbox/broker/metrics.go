package broker

import (
	"cmp"
	"time"

	"github.com/google/btree"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

// GetLastPushTime returns the time of the subscription's last successful push, or the zero time.
func (b *Broker) GetLastPushTime(name string) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.subscriptions[name]; s != nil {
		return s.lastPushTime
	}
	return time.Time{}
}

// CountSubscribers counts the subscriptions of topicName whose filter matches a message with attribute set to value.
func (b *Broker) CountSubscribers(topicName, attribute, value string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	subscriptions := b.topics[topicName].subscriptions
	return len(subscriptions[filter{}]) + len(subscriptions[filter{attribute, value}])
}

// CountUndeliveredMessages returns the count and the oldest publish time of the unacknowledged messages in the named subscriptions,
// including their dead letters in deadLetterSubscription.
func (b *Broker) CountUndeliveredMessages(deadLetterSubscription string, names ...string) (totalCount int, oldestPublishTime time.Time) {
	addMessages := func(messageCount int, publishTime time.Time) {
		if totalCount == 0 || publishTime.Before(oldestPublishTime) {
			oldestPublishTime = publishTime
		}
		totalCount += messageCount
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range names {
		if s := b.subscriptions[name]; s != nil && s.backlog.Len() > 0 {
			oldestEntry, _ := s.backlog.Min()
			addMessages(s.backlog.Len(), oldestEntry.message.GetPublishTime().AsTime())
		}
		_, id := splitName(name)
		if s := b.subscriptions[deadLetterSubscription]; s != nil && s.deadLetters[id] != nil {
			oldestEntry, _ := s.deadLetters[id].Min()
			addMessages(s.deadLetters[id].Len(), oldestEntry.publishTime)
		}
	}
	return totalCount, oldestPublishTime
}

// deadLetterIndex groups dead letters by the ID of their source subscription, oldest first.
type deadLetterIndex map[string]*btree.BTreeG[deadLetterKey]

type deadLetterKey struct {
	publishTime time.Time // The publish time on the source topic.
	sequence    uint64
}

func parseDeadLetter(d *delivery) (sourceID string, key deadLetterKey, ok bool) {
	attributes := d.message.GetAttributes()
	if attributes[push.SourceSubscription] == "" {
		return "", key, false
	}
	publishTime, err := time.Parse(time.RFC3339Nano, attributes[push.SourcePublishTime])
	return attributes[push.SourceSubscription], deadLetterKey{publishTime, d.sequence}, err == nil
}

func (index deadLetterIndex) addDeadLetter(d *delivery) {
	sourceID, key, ok := parseDeadLetter(d)
	if !ok {
		return
	}
	if index[sourceID] == nil {
		index[sourceID] = btree.NewG(16, func(a, b deadLetterKey) bool {
			return cmp.Or(a.publishTime.Compare(b.publishTime), cmp.Compare(a.sequence, b.sequence)) < 0
		})
	}
	index[sourceID].ReplaceOrInsert(key)
}

func (index deadLetterIndex) removeDeadLetter(d *delivery) {
	sourceID, key, ok := parseDeadLetter(d)
	if !ok || index[sourceID] == nil {
		return
	}
	index[sourceID].Delete(key)
	if index[sourceID].Len() == 0 {
		delete(index, sourceID)
	}
}
