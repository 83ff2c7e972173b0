name: search-text
description: Find the lines of workspace files that contain a text or match a regular expression. Not a web search.
keywords: [search, find, grep, text, files, regex, 搜索, 查找, 文本, 文件]
examples:
  - find TODO in my files
  - which lines of server.log mention a timeout?
  - search the attachments for the invoice number
  - 在文件里查找“错误”
  - 哪个文件提到了合同
parameters:
  type: object
  properties:
    query: { type: string, minLength: 1 }
    path: { type: string, description: A file or folder; all files by default }
    regex: { type: boolean }
    match_case: { type: boolean }
    encoding: { type: string }
  required: [query]
  additionalProperties: false
effect: read
workspace: true
run: { node: main.mjs }
