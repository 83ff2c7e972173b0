name: current-time
description: Tell the date and time now, here or in a city, country or time zone. Not for converting between zones.
keywords: [time, clock, date, now, today, timezone, 时间, 几点, 日期, 时区]
examples:
  - what time is it in Tokyo?
  - what is today's date?
  - is it morning in New York yet?
  - 现在几点了
  - 东京现在几点
triggers:
  # A place is one word, unless it starts as names of several words do. So "in Tokyo tomorrow" is not claimed.
  - '(?:what time is it|(?:what(?:[''’]?s| is) |tell me )?(?:the )?(?:current |local )?time(?= in )|(?:what(?:[''’]?s| is) |tell me )the (?:current |local )?time|current time)(?: right now| now)?(?: in (?<timezone>(?:utc|gmt) ?[+-]\d\d?(?::?\d\d)?|(?:the )?(?:(?:new|north|south|united(?: arab)?|los|las|san|s[aã]o|st\.?|saint|hong|buenos|kuala|tel|abu|cape|costa|puerto|saudi|sri|rio de|ho chi|salt|czech) )?(?!(?:seconds|minutes|hours|ms|milliseconds|words|total|there|that|it)\b)[a-z\u00c0-\u017f][a-z\u00c0-\u017f_/-]*(?: city| dc| time)?))?(?: right now| now)?(?:,? please)?'
  - "what(?:['’]?s| is) (?:the date(?: today)?|today['’]?s date|the current date)|what (?:day|date) is (?:it(?: today)?|today)"
  # Chinese has no spaces to show where a place ends, so the places are listed.
  - '(?:请问)?(?:现在)?(?<timezone>中国|北京|上海|深圳|广州|成都|重庆|杭州|武汉|南京|天津|西安|香港|澳门|台北|台湾|日本|东京|大阪|韩国|首尔|新加坡|泰国|曼谷|河内|吉隆坡|雅加达|马尼拉|印度|新德里|孟买|迪拜|英国|伦敦|法国|巴黎|德国|柏林|意大利|罗马|西班牙|马德里|阿姆斯特丹|苏黎世|莫斯科|开罗|美国|纽约|华盛顿|波士顿|芝加哥|洛杉矶|旧金山|西雅图|夏威夷|加拿大|多伦多|温哥华|圣保罗|澳大利亚|悉尼|墨尔本|新西兰|奥克兰)?(?:时间)?(?:现在)?(?:是?几点钟?了?|是什么时间|的?时间是多少)[呢啊]?'
  - '(?:请问)?今天是?(?:几号|几月几[号日]|星期几|周几)'
parameters:
  type: object
  properties:
    timezone: { type: string, description: "A place, IANA zone or UTC offset; the user's own by default" }
  additionalProperties: false
effect: read
run: { node: main.mjs }
