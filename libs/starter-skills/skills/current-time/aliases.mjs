/**
 * Names that neither the time zone database nor a list of countries gives, by zone.
 * A name under several zones is ambiguous, and the answer gives each reading.
 * An abbreviation means its region's clock, as people say "EST" in summer too.
 */
export const ALIASES = {
  UTC: 'utc, gmt, zulu, z, greenwich mean, 协调世界时, 世界标准, 格林尼治, 格林威治',

  'Asia/Shanghai': `china, cst, beijing, peking, shenzhen, guangzhou, chengdu, chongqing, hangzhou, wuhan, nanjing,
    tianjin, xi'an, 中国, 国内, 北京, 上海, 深圳, 广州, 成都, 重庆, 杭州, 武汉, 南京, 天津, 西安, 苏州`,
  'Asia/Hong_Kong': 'hkt, hk, 香港',
  'Asia/Macau': 'macao, 澳门',
  'Asia/Taipei': '台北, 台湾',
  'Asia/Tokyo': 'jst, osaka, kyoto, yokohama, 东京, 東京, 大阪, 京都',
  'Asia/Seoul': 'kst, korea, busan, 首尔, 釜山',
  'Asia/Singapore': 'sgt',
  'Asia/Bangkok': '曼谷',
  'Asia/Ho_Chi_Minh': 'ho chi minh, saigon, hanoi, 河内, 胡志明',
  'Asia/Kuala_Lumpur': '吉隆坡',
  'Asia/Jakarta': 'wib, 雅加达',
  'Asia/Makassar': 'bali, 巴厘岛',
  'Asia/Manila': '马尼拉',
  'Asia/Yangon': 'yangon, myanmar, 仰光',
  'Asia/Kolkata': 'ist, kolkata, delhi, new delhi, mumbai, bangalore, bengaluru, chennai, pune, 新德里, 孟买',
  'Asia/Kathmandu': 'kathmandu, 加德满都',
  'Asia/Karachi': 'pkt, islamabad, lahore',
  'Asia/Dubai': 'uae, abu dhabi, 迪拜, 阿联酋',
  'Asia/Qatar': 'doha, 多哈',
  'Asia/Jerusalem': 'ist, tel aviv, 耶路撒冷',

  'Europe/London': 'bst, uk, britain, england, scotland, wales, manchester, edinburgh, 伦敦',
  'Europe/Dublin': 'ist, 都柏林',
  'Europe/Lisbon': 'portugal, porto, 葡萄牙, 里斯本',
  'Europe/Madrid': 'spain, barcelona, 西班牙, 马德里, 巴塞罗那',
  'Europe/Paris': 'cet, cest, central european, lyon, 巴黎',
  'Europe/Berlin': 'munich, frankfurt, hamburg, cologne, 柏林, 慕尼黑, 法兰克福',
  'Europe/Amsterdam': 'holland, rotterdam, 阿姆斯特丹',
  'Europe/Zurich': 'geneva, bern, 苏黎世, 日内瓦',
  'Europe/Rome': 'milan, venice, florence, 罗马, 米兰',
  'Europe/Prague': 'czech republic, 布拉格',
  'Europe/Athens': 'eet, eest, 雅典',
  'Europe/Kyiv': 'kyiv, ukraine, 乌克兰, 基辅',
  'Europe/Istanbul': 'turkey, ankara, 伊斯坦布尔',
  'Europe/Moscow': 'msk, st petersburg, saint petersburg, 莫斯科',

  'Africa/Cairo': '开罗',
  'Africa/Lagos': 'wat, abuja',
  'Africa/Nairobi': 'eat, 内罗毕',
  'Africa/Johannesburg': 'sast, cape town, 开普敦, 约翰内斯堡',

  'America/New_York': `et, est, edt, eastern, nyc, washington dc, dc, boston, miami, atlanta, philadelphia,
    new jersey, 纽约, 华盛顿, 波士顿, 美东, 美国东部`,
  'America/Chicago': 'ct, cst, cdt, central, texas, dallas, houston, austin, new orleans, 芝加哥, 休斯顿',
  'America/Denver': 'mt, mst, mdt, mountain, colorado, salt lake, 丹佛',
  'America/Phoenix': 'arizona',
  'America/Los_Angeles': `pt, pst, pdt, pacific, la, sf, california, san francisco, san diego, seattle, las vegas,
    洛杉矶, 旧金山, 西雅图, 硅谷, 加州, 美西, 美国西部`,
  'America/Anchorage': 'akst, akdt, alaska',
  'Pacific/Honolulu': 'hst, hawaii, 夏威夷',
  'America/Toronto': 'montreal, ottawa, 多伦多',
  'America/Vancouver': '温哥华',
  'America/Edmonton': 'calgary',
  'America/Mexico_City': '墨西哥城',
  'America/Sao_Paulo': 'brt, rio, rio de janeiro, brasilia, 圣保罗, 里约',
  'America/Santiago': 'chile, 智利',
  'America/Guayaquil': 'ecuador, quito',

  'Australia/Sydney': 'aest, aedt, canberra, 悉尼, 堪培拉',
  'Australia/Melbourne': '墨尔本',
  'Australia/Adelaide': 'acst, acdt',
  'Australia/Perth': 'awst, 珀斯',
  'Pacific/Auckland': 'nzst, nzdt, nz, new zealand, wellington, 新西兰, 奥克兰, 惠灵顿',
};

/** Short names of countries that have several zones, by ISO 3166 code. */
export const COUNTRY_ALIASES = { US: 'us, usa, america' };
