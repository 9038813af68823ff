#include "server/record_owners.h"

#include "server/apps/deliveries.h"
#include "server/auth/tokens.h"

namespace runsdk::server {

void RecordOwners(Runtime& runtime) {
  const Space<Time> starts(runtime, "serve starts");
  if (starts.Find("owners")) return;
  const StoredApps apps(runtime);
  const Tokens tokens(runtime);
  apps.RecordOwners();
  Deliveries::RecordOwners(runtime);
  tokens.RecordOwners();
  // A user who has removed all of their apps still has the record of a removal.
  for (const AccessToken& token : tokens.List())
    apps.RecordOwner({.scope = token.who.home(), .principal = token.who.name});
  // A queued post belongs to nobody. It holds only ids, and is dropped once its request is gone.
  const Space<Value> cursors(runtime, "serve cursors");
  for (const Record<Value>& cursor : cursors.Load())
    Space<Value>(runtime, "serve outbox " + cursor.key).RecordOwner();
  cursors.RecordOwner();
  starts.RecordOwner();
  starts.Apply({starts.Put("owners", WallTime())});
}

}  // namespace runsdk::server
