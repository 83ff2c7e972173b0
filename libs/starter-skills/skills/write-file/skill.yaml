name: write-file
description: Save text as a file in the workspace, replacing it or adding to its end.
keywords: [write, save, file, create, append, 写入, 保存, 文件, 创建]
examples:
  - save this as notes.md
  - write the results to a file
  - add a line to todo.txt
  - 把结果保存到文件
  - 创建一个 notes.txt
parameters:
  type: object
  properties:
    path: { type: string, minLength: 1 }
    content: { type: string }
    append: { type: boolean }
  required: [path, content]
  additionalProperties: false
effect: write
workspace: true
run: { node: main.mjs }
