name: list-files
description: List the files in the workspace, attachments included, with their sizes.
keywords: [list, files, folder, directory, workspace, attachments, 列出, 文件, 目录, 附件]
examples:
  - list my files
  - what files are in the workspace?
  - which files did I attach?
  - 列出所有文件
  - 工作区里有哪些文件
triggers:
  - 'ls|(?:please )?(?:list|show(?: me)?)(?: all)?(?: the| my)?(?: workspace)? files(?: in (?:the|my) workspace)?'
  - '(?:what|which) files (?:are there|do I have|are in (?:the|my) workspace)'
  - '请?(?:列出|显示)(?:工作区[里中]?的?)?(?:所有|全部|我的)?文件|(?:工作区[里中]?|我)?有(?:哪些|什么)文件'
parameters:
  type: object
  properties:
    path: { type: string, description: A folder; all files by default }
    skip: { type: integer, minimum: 0 }
  additionalProperties: false
effect: read
workspace: true
run: { node: main.mjs }
