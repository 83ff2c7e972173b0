name: delete-file
description: Delete a file or folder from the workspace, into the recycle bin.
keywords: [delete, remove, 删除]
examples:
  - delete draft.txt
  - remove the old-reports folder
  - 删除 draft.txt
parameters:
  type: object
  properties:
    path: { type: string, minLength: 1 }
  required: [path]
  additionalProperties: false
effect: write
workspace: true
run: { node: main.mjs }
