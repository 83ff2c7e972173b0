name: restore-file
description: Bring back a deleted or overwritten file or folder from the recycle bin, or list the bin.
keywords: [restore, undelete, recover, undo, recycle bin, trash, 恢复, 回收站]
examples:
  - restore draft.txt
  - undo that overwrite
  - what is in the recycle bin?
  - 恢复刚才删除的文件
triggers:
  - '(?:restore|undelete) (?<path>[\w./-]+\.\w+)'
parameters:
  type: object
  properties:
    path: { type: string, description: Leave out to list the bin }
    version: { type: string, description: From the list; the latest by default }
  additionalProperties: false
effect: write
workspace: true
run: { node: main.mjs }
