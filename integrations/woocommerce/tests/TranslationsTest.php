<?php

use PHPUnit\Framework\TestCase;

final class TranslationsTest extends TestCase {
	private const PLUGIN = __DIR__ . '/../product-messaging';

	public function test_the_template_and_every_language_have_just_the_plugins_texts(): void {
		$source = implode( array_map( 'file_get_contents', glob( self::PLUGIN . '/{.,includes,views}/*.php', GLOB_BRACE ) ) );
		preg_match_all( "/(?|_[_e]\\( '(.+?)', 'product-messaging'|Description: (.+))/", $source, $used );
		$texts = array_unique( $used[1] );

		preg_match_all( '/^msgid "(.+)"$/m', file_get_contents( self::PLUGIN . '/languages/product-messaging.pot' ), $listed );
		$this->assertEqualsCanonicalizing( $texts, $listed[1] );
		foreach ( glob( self::PLUGIN . '/languages/*.l10n.php' ) as $file ) {
			$this->assertEqualsCanonicalizing( $texts, array_keys( ( require $file )['messages'] ), $file );
		}
	}
}
