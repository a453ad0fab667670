# Sends each EditNote to a REST back end, unless someone else has changed the note.
routes:
  - {action: EditNote, method: PUT, path: "/api/notes/{payload.id}", unlessChangedSince: payload.updatedAt}
